/* api_memory OUTPUT: records its own memory while it grows by 24 MiB, and by 16 in a pause. */
#include "stackweave.h"

#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#define APART __attribute__((noinline))

static void work(long microseconds)
{
    for (clock_t end = clock() + microseconds; clock() < end;)
        for (volatile int i = 0; i < 2000; i++)
            ;
}

APART static int grow(size_t mebibytes)
{
    size_t size = mebibytes << 20;
    volatile char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; pages != MAP_FAILED && at < size; at += 4096)
        for (int i = 0; i < 10000; i++)
            pages[at]++;
    return pages == MAP_FAILED;
}

int main(int count, char **words)
{
    struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
    struct stackweave_error error = {0};
    options.path = words[count - 1];
    options.flags = STACKWEAVE_MEMORY;
    int failed = stackweave_start(&options, &error);
    work(50000);
    failed = failed || grow(24);
    work(20000);
    failed = failed || stackweave_pause(&error) || grow(16) || stackweave_resume(&error);
    work(50000);
    if (failed || stackweave_stop(&error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    return 0;
}
