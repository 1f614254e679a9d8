/* C functions for Python programs to call, be called from, spin in and sleep in. */
#include <sys/syscall.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

/* Touched after each call, so that none becomes a jump. */
static volatile unsigned long work;

volatile int spinner_tid, sleeper_tid;

SEPARATE void c_middle(void (*callback)(void))
{
    callback();
    work++;
}

SEPARATE void c_enter(void (*callback)(void))
{
    c_middle(callback);
    work++;
}

SEPARATE void c_burn(void)
{
    for (int i = 0; i < 300000; i++)
        work++;
}

SEPARATE void c_spin_forever(void)
{
    spinner_tid = (int)syscall(SYS_gettid);
    for (;;)
        work++;
}

SEPARATE void c_doze(void)
{
    pause();
    work++;
}

SEPARATE void c_sleep_forever(void)
{
    sleeper_tid = (int)syscall(SYS_gettid);
    for (;;)
        c_doze();
}
