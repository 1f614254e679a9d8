/* Runs two pieces of generated code, one within the other, and knows nothing of stackweave.
 *
 * With "writes", it names them in its perf map, spins, names them anew and spins again. Otherwise
 * it prints their places, and waits there until it is killed: asleep, or with "spins" busy. */
#include "jit_code.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

typedef void piece(void (*call)(void *), void *argument);

static uint8_t *outer, *inner;

__attribute__((noipa)) static void spin(void *unused)
{
    (void)unused;
    for (clock_t until = clock() + CLOCKS_PER_SEC / 5; clock() < until;)
        for (volatile int i = 0; i < 100000; i++)
            ;
}

__attribute__((noipa)) static void stay(void *way)
{
    printf("ready {\"pid\": %d, \"outer\": %lu, \"inner\": %lu}\n", getpid(), (uintptr_t)outer,
           (uintptr_t)inner);
    fflush(stdout);
    for (;;)
        if (strcmp(way, "spins") == 0)
            spin(NULL);
        else
            pause();
}

static void (*last)(void *);

__attribute__((noipa)) static void helper(void *argument)
{
    ((piece *)inner)(last, argument);
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    outer = memcpy(jit_map(), jit_with_frame_pointer, sizeof jit_with_frame_pointer);
    inner = memcpy(outer + 64, jit_without_frame_pointer, sizeof jit_without_frame_pointer);
    last = strcmp(argv[1], "writes") == 0 ? spin : stay;
    if (last == stay)
        ((piece *)outer)(helper, argv[1]);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    for (int round = 1; map && round <= 2; round++) {
        fprintf(map, "%lx 40 outer_%d\n%lx 40 inner_%d\n", (uintptr_t)outer, round,
                (uintptr_t)inner, round);
        fflush(map);
        ((piece *)outer)(helper, NULL);
    }
    return !map || fclose(map) || unlink(path);
}
