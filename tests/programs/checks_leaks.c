/* A stand-in for a VM, to be linked with a sanitizer. Prints how often it was stopped at work. */
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static long stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

int main(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    if (!map || fputs("1000 10 generated\n", map) < 0 || fclose(map) != 0)
        return 1;
    long before = stops();
    for (clock_t end = clock() + CLOCKS_PER_SEC / 4; clock() < end;)
        for (volatile int i = 0; i < 10000; i++)
            ;
    printf("%ld\n", stops() - before);
    return unlink(path) != 0;
}
