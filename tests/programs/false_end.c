/* Functions whose unwind rules lead to a zero for a while, as false rules in assembly can. */
#include <stdint.h>

#define SEPARATE __attribute__((noinline))
#define RETURN_SLOT ((volatile uintptr_t *)__builtin_frame_address(0) + 1)

enum {
    TURNS = 300000
};

static volatile unsigned long work;

SEPARATE void c_plain(void)
{
    for (int i = 0; i < TURNS; i++)
        work++;
}

SEPARATE void c_hides_while_it_runs(void)
{
    uintptr_t caller = *RETURN_SLOT;
    *RETURN_SLOT = 0;
    for (int i = 0; i < TURNS; i++)
        work++;
    *RETURN_SLOT = caller;
}

SEPARATE void c_hides_while_it_calls(void)
{
    uintptr_t caller = *RETURN_SLOT;
    *RETURN_SLOT = 0;
    c_plain();
    *RETURN_SLOT = caller;
}
