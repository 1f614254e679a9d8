/* libstackweave-jitlog.so, which `record --jitlog` preloads. It does nothing but in a PyPy.
 *
 * PyPy exits if it cannot open the file that JITLOG names, hides the variable from its children,
 * and lets its forks write into one file. So it is given a path that always opens, and a descriptor
 * that no file can have, whose writes go to the recorder's pool. */
#include "base/clock.h"
#include "preload/interposing.h"
#include "tap/log_pool.h"
#include "tap/sealed_memory.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Harmless to a PyPy that inherits it without this library. */
#define LOG_PATH "/dev/.//./null"

enum {
    LOG_FD = INT_MAX - 1, /* above the kernel's highest limit */
    NO_BLOCK = -1,
    /* PyPy writes one record a call, and these are their first bytes. */
    MARK_OPERATION = 0x13,
    MARK_DESCR_OPERATION = 0x14,
    MARK_CODE_RANGE = 0x15,
    MARK_START_TRACE = 0x1b,
    MARK_ABORT = 0x21,
};

typedef int open_function(const char *, int, ...);
typedef ssize_t write_function(int, const void *, size_t);

SW_EXPORTED extern int pypy_main_startup(int, char **) __attribute__((weak));

/* PyPy logs and forks under its GIL, so none of this needs a lock. */
static struct sw_log_pool *pool;
static struct sw_log_heading next_heading; /* its `log` is 0 until PyPy opens the path */
static int block = NO_BLOCK;
static bool has_ended;
static void *_Atomic next_open, *_Atomic next_open64, *_Atomic next_write;

static bool start_writing(int index, uint32_t expected)
{
    return pool->states[index] == expected &&
           atomic_compare_exchange_strong(&pool->states[index], &expected,
                                          sw_log_state(next_heading.log, SW_LOG_WRITING));
}

static void stop_writing(void)
{
    pool->states[block] = sw_log_state(next_heading.log, SW_LOG_RESTING);
}

/* The lowest free one, so that few pages are ever touched. */
static bool claim_block(bool opens_trace)
{
    for (block = 0; block < SW_LOG_BLOCKS; block++) {
        if (!start_writing(block, SW_LOG_FREE))
            continue;
        next_heading.time_ns = sw_now_ns();
        next_heading.opens_trace = opens_trace;
        pool->blocks[block].heading = next_heading;
        return true;
    }
    pool->cuts[pool->cut_count++ % SW_LOG_CUTS] = next_heading.log;
    has_ended = true;
    return false;
}

/* A block has the time of its first byte. The records whose times matter each begin one. */
static void append(const uint8_t *bytes, size_t size)
{
    uint8_t mark = bytes[0];
    bool opens_trace = mark == MARK_START_TRACE;
    if (opens_trace || mark == MARK_CODE_RANGE)
        block = NO_BLOCK;
    for (; size; opens_trace = false) {
        bool has_block = block != NO_BLOCK &&
                         start_writing(block, sw_log_state(next_heading.log, SW_LOG_RESTING));
        if (!has_block && !claim_block(opens_trace))
            return;
        struct sw_log_block *into = &pool->blocks[block];
        size_t used = into->heading.size % SW_LOG_BLOCK_ROOM;
        size_t part = size < SW_LOG_BLOCK_ROOM - used ? size : SW_LOG_BLOCK_ROOM - used;
        memcpy(into->bytes + used, bytes, part);
        into->heading.size = used + part;
        if (mark == MARK_OPERATION || mark == MARK_DESCR_OPERATION || mark == MARK_ABORT)
            into->heading.compiled_until_ns = sw_now_ns();
        stop_writing();
        if (used + part == SW_LOG_BLOCK_ROOM)
            block = NO_BLOCK;
        next_heading.offset += part;
        bytes += part;
        size -= part;
    }
}

static bool is_logging(void)
{
    return next_heading.log && !has_ended && !pool->is_closed;
}

/* Or the parent, killed in its next write, would take with it bytes that the child needs. */
static void before_fork(void)
{
    block = NO_BLOCK;
}

/* An empty block tells whose code the child runs, even if it never compiles any. */
static void in_child(void)
{
    if (!is_logging())
        return;
    next_heading = (struct sw_log_heading){
        .inherited = next_heading.inherited + next_heading.offset,
        .log = ++pool->log_count,
        .parent = next_heading.log,
        .pid = getpid(),
    };
    if (claim_block(false))
        stop_writing();
    block = NO_BLOCK;
}

/* Python's own `open` always asks for O_CLOEXEC. */
static bool opens_log(const char *path, int flags)
{
    if (!pool || next_heading.log || flags & O_CLOEXEC || !path || strcmp(path, LOG_PATH) != 0)
        return false;
    next_heading = (struct sw_log_heading){.log = ++pool->log_count, .pid = getpid()};
    return true;
}

/* Named apart from the C library's declarations, which may be inline functions. */
SW_EXPORTED int hook_open(const char *path, int flags, mode_t mode) __asm__("open");
SW_EXPORTED int hook_open64(const char *path, int flags, mode_t mode) __asm__("open64");
SW_EXPORTED ssize_t hook_write(int fd, const void *bytes, size_t size) __asm__("write");

int hook_open(const char *path, int flags, mode_t mode)
{
    return opens_log(path, flags)
               ? LOG_FD
               : ((open_function *)sw_next_function("open", &next_open))(path, flags, mode);
}

int hook_open64(const char *path, int flags, mode_t mode)
{
    return opens_log(path, flags)
               ? LOG_FD
               : ((open_function *)sw_next_function("open64", &next_open64))(path, flags, mode);
}

ssize_t hook_write(int fd, const void *bytes, size_t size)
{
    if (fd != LOG_FD || !next_heading.log)
        return ((write_function *)sw_next_function("write", &next_write))(fd, bytes, size);
    if (size && is_logging())
        append(bytes, size);
    return (ssize_t)size;
}

static struct sw_log_pool *map_pool(const char *path)
{
    struct sw_log_pool *found = sw_sealed_memory_open(path, sizeof *found);
    if (!found || (found->magic == SW_LOG_POOL_MAGIC && !found->is_closed))
        return found;
    munmap(found, sizeof *found);
    return NULL;
}

__attribute__((constructor)) static void start(void)
{
    int saved = errno;
    /* A signal handler may call these, and must not enter the dynamic linker. */
    sw_next_function("open", &next_open);
    sw_next_function("open64", &next_open64);
    sw_next_function("write", &next_write);
    const char *path = getenv(SW_LOG_POOL_VARIABLE), *own = getenv("JITLOG");
    bool has_own_log = own && *own && strcmp(own, LOG_PATH) != 0;
    if (pypy_main_startup && path && !has_own_log)
        pool = map_pool(path);
    if (pool) {
        sw_at_fork(before_fork, in_child);
        setenv("JITLOG", LOG_PATH, 1);
    }
    errno = saved;
}
