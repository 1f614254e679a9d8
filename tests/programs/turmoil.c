/* Allocates, loads libraries, forks and starts threads on small stacks, all at once, and prints
 * "ok" if every result was right. Usage: turmoil SECONDS LIBRARY */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool is_over;
static const char *library;

static void expect(bool holds, const char *what)
{
    if (!holds) {
        perror(what);
        _exit(1);
    }
}

__attribute__((noinline)) static void compute(int steps)
{
    errno = EDOM;
    volatile double sum = 0;
    for (int i = 0; i < steps; i++)
        sum += 0.5;
    expect(sum == steps * 0.5 && *(volatile int *)&errno == EDOM, "compute");
}

__attribute__((noinline)) static void allocates(void)
{
    for (size_t size = 1; size < 1 << 19; size += size / 3 + 1) {
        volatile char *block = calloc(size, 1);
        expect(block && !block[size / 2], "calloc");
        block[size / 2] = 1;
        free((char *)block);
    }
}

__attribute__((noinline)) static void loads(void)
{
    void *handle = dlopen(library, RTLD_NOW);
    expect(handle && dlclose(handle) == 0, "dlopen");
    compute(1000);
}

__attribute__((noinline)) static void forks(void)
{
    pid_t child = fork();
    if (!child) {
        compute(200000);
        execl("/bin/true", "true", NULL);
        _exit(1);
    }
    int status = 1;
    expect(waitpid(child, &status, 0) == child && status == 0, "fork");
    compute(100000);
}

static void *on_a_small_stack(void *argument)
{
    compute(400000);
    return argument;
}

__attribute__((noinline)) static void starts_threads(void)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    pthread_t thread;
    void *result = NULL;
    expect(pthread_create(&thread, &small, on_a_small_stack, &small) == 0 &&
               pthread_join(thread, &result) == 0 && result == &small,
           "thread");
    pthread_attr_destroy(&small);
}

static void *repeat(void *job)
{
    while (!is_over)
        ((void (*)(void))job)();
    return NULL;
}

int main(int count, char **arguments)
{
    expect(count == 3, "usage");
    library = arguments[2];
    void (*const jobs[])(void) = {allocates, loads, forks, starts_threads};
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        expect(pthread_create(&threads[i], NULL, repeat, (void *)jobs[i]) == 0, "start");
    expect(sleep(strtoul(arguments[1], NULL, 10)) == 0, "sleep");
    is_over = true;
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
    return 0;
}
