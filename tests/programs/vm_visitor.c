/* A thread of C's own that calls back several times. */
#include <pthread.h>
#include <stdlib.h>

void visit_from_thread(void (*callback)(void), int count);

static void (*visit)(void);
static void *volatile kept;

static void *run(void *count)
{
    for (int i = 0; i < *(int *)count; i++) {
        visit();
        /* Uses up what has just been freed, so that some thread states get new addresses. */
        for (size_t size = 16; i % 2 && size < 2048; size += 16)
            kept = calloc(1, size);
    }
    return NULL;
}

void visit_from_thread(void (*callback)(void), int count)
{
    pthread_t thread;
    visit = callback;
    pthread_create(&thread, NULL, run, &count);
    pthread_join(thread, NULL);
}
