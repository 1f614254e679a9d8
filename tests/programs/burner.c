/* Spends its time in known functions, for libprofiler to record. */
#include <time.h>

enum {
    ROUNDS = 200000
};

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void stir(unsigned long round)
{
    sink = sink * 31 + round;
}

__attribute__((noipa)) static void mix(void)
{
    for (unsigned long round = 0; round < ROUNDS; round++)
        stir(round);
}

__attribute__((noipa)) static void divide(void)
{
    for (unsigned long round = 1; round < ROUNDS; round++)
        sink = (sink + round) / round;
}

/* Each goes on after its call, which is then no jump. */
__attribute__((noipa)) static void first_stage(void)
{
    mix();
    sink++;
}

__attribute__((noipa)) static void second_stage(void)
{
    divide();
    mix();
    sink++;
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 4) {
        first_stage();
        second_stage();
    }
    return 0;
}
