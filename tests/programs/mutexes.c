/* The C library's locks, for stuck.py to call with the GIL and without it. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

void lock_cache(void)
{
    pthread_mutex_lock(&cache_mutex);
}

void write_table(void)
{
    pthread_rwlock_wrlock(&table_lock);
}

void read_table(void)
{
    pthread_rwlock_rdlock(&table_lock);
}

static int cache_state(void)
{
    return __atomic_load_n(&cache_mutex.__data.__lock, __ATOMIC_RELAXED);
}

/* Returns to Python, and so asks for the GIL, once another thread sleeps on the mutex. */
void keep_cache(int for_ever)
{
    lock_cache();
    while (cache_state() != 2)
        usleep(1000);
    if (for_ever)
        for (;;)
            pause();
}

void await_keeper(void)
{
    while (!cache_state())
        usleep(1000);
}

static void *take_index(void *unused)
{
    pthread_mutex_lock(&index_mutex);
    return unused;
}

/* A thread that Python knows nothing of needs the mutex that its joiner may have. */
void join_native(int with_mutex)
{
    pthread_t thread;
    if (with_mutex)
        pthread_mutex_lock(&index_mutex);
    pthread_create(&thread, NULL, take_index, NULL);
    pthread_join(thread, NULL);
}

void lock_index(void)
{
    pthread_mutex_lock(&index_mutex);
}

void make_mutex(pthread_mutex_t *mutex, int type, int robust, int inherits)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robust);
    pthread_mutexattr_setprotocol(&attributes, inherits);
    pthread_mutex_init(mutex, &attributes);
}
