/* An interpreter as it was written for the first vmprof: the loop registers itself when it first
 * runs, and the callback names each function whenever it sees it. It is C89. */
#include "vmprof.h"

#include <stdlib.h>
#include <time.h>

struct code {
    const char *name;
    unsigned long id;
    void (*body)(void);
};

void *get_virtual_ip(void *code);
void evaluate(struct code *code);
void burn(void);
void builtin(void);

void *get_virtual_ip(void *code)
{
    struct code *known = code;
    vmprof_register_virtual_function(known->name, (void *)known->id, NULL);
    return (void *)known->id;
}

/* The caller's stack pointer. */
__attribute__((noipa)) static char *stack_pointer(void)
{
    return __builtin_dwarf_cfa();
}

__attribute__((noipa)) void evaluate(struct code *code)
{
    struct code *volatile stored = code;
    char *sp = stack_pointer();
    if (!vmprof_mainloop_func)
        vmprof_set_mainloop((void *)evaluate, (char *)&stored - sp, get_virtual_ip);
    code->body();
    (void)stored;
}

__attribute__((noipa)) void burn(void)
{
    volatile int i;
    clock_t until = clock() + CLOCKS_PER_SEC / 3;
    while (clock() < until)
        for (i = 0; i < 1000000; i++)
            ;
}

__attribute__((noipa)) void builtin(void)
{
    static struct code leaf = {"py:leaf", -2UL, burn};
    evaluate(&leaf);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    static struct code top = {"py:top:3:a.py", 0x7000000000000004UL, builtin};
    if (argc != 3)
        return 2;
    vmprof_disable();
    vmprof_enable(argv[1], strtol(argv[2], NULL, 10));
    vmprof_register_virtual_function("py:never\nrun", (void *)0x7000000000000008UL, NULL);
    evaluate(&top);
    if (!getenv("ONLY_EXITS"))
        vmprof_disable();
    return 0;
}
