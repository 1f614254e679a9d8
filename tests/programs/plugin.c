/* Built more than once, with BURN defined as a different name each time. */
#include <signal.h>
#include <stddef.h>

/* Keeps the section headers out of the pages that are loaded, as in any real library. */
__asm__(".pushsection .padding, \"\"; .skip 16384; .popsection");

#ifndef BURN
#define BURN first_burn
#endif

__attribute__((noinline)) void BURN(long rounds)
{
    for (volatile long i = 0; i < rounds; i++) {
    }
}

/* Takes a kilobyte of stack for each call. */
__attribute__((noinline)) int c_descend(int depth,
                                        void (*callback)(void)) // NOLINT(misc-no-recursion)
{
    volatile char room[1024];
    room[0] = 1;
    if (depth > 1)
        c_descend(depth - 1, callback);
    else
        callback();
    return room[0];
}

static void burn_in_handler(int number)
{
    BURN(number * 10000000L);
}

void c_raise_on_own_stack(void)
{
    static char room[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = burn_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

int main(void)
{
    BURN(200000000);
    return 0;
}
