#include "capture/naming/jit_pool.h"

#include "tap/log_pool.h"
#include "tap/sealed_memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

_Static_assert(sizeof(struct sw_log_block) == 4096, "a block is a page");

enum {
    MOST_LOGS = 1 << 16,
};

struct taken {
    struct sw_log_heading heading; /* a copy, which no writer can change */
    size_t index;
};

struct sw_log_pool *sw_jit_pool_create(int *fd)
{
    struct sw_log_pool *pool = sw_sealed_memory_create("stackweave-jitlog", sizeof *pool, fd);
    if (pool)
        pool->magic = SW_LOG_POOL_MAGIC;
    return pool;
}

/* A parent's number is lower than its child's. */
static int compare_taken(const void *left, const void *right)
{
    const struct sw_log_heading *a = left, *b = right;
    if (a->log != b->log)
        return a->log < b->log ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

static uint64_t since_start(const struct sw_jit_pool *pool, uint64_t time_ns)
{
    return time_ns - SW_MIN(time_ns, pool->start_ns);
}

/* Returns its index + 1, or 0 while some of what it inherits is still in the pool. */
static size_t begin_log(struct sw_jit_pool *pool, struct sw_profile *profile,
                        const struct sw_log_heading *heading)
{
    struct sw_jit_log log = {.pid = heading->pid, .start_ns = since_start(pool, heading->time_ns)};
    log.parent = sw_map_get(&pool->logs, heading->parent);
    log.inherited = heading->inherited;
    if (!sw_profile_add_jit_log(profile, log))
        return 0;
    sw_map_put(&pool->logs, heading->log, profile->jit_logs.count);
    while (pool->compiling.count < profile->jit_logs.count)
        SW_VECTOR_PUSH(&pool->compiling, (struct sw_jit_compilation){0});
    return profile->jit_logs.count;
}

static void end_compilation(struct sw_jit_pool *pool, struct sw_profile *profile, size_t log)
{
    if (pool->compiling.items[log].duration_ns)
        SW_VECTOR_PUSH(&profile->jit_logs.items[log].compilations, pool->compiling.items[log]);
}

static void follow_compilation(struct sw_jit_pool *pool, struct sw_profile *profile, size_t log,
                               const struct sw_log_heading *heading)
{
    struct sw_jit_compilation *last = &pool->compiling.items[log];
    if (heading->opens_trace) {
        end_compilation(pool, profile, log);
        *last = (struct sw_jit_compilation){since_start(pool, heading->time_ns),
                                            .position = heading->inherited + heading->offset};
    }
    uint64_t until_ns = since_start(pool, heading->compiled_until_ns);
    if (last->time_ns && until_ns > last->time_ns)
        last->duration_ns = until_ns - last->time_ns;
}

/* Returns false if the block must wait for one that comes before it. */
static bool accept(struct sw_jit_pool *pool, struct sw_profile *profile, const struct taken *taken)
{
    const struct sw_log_heading *heading = &taken->heading;
    if ((pool->only_pid && heading->pid != pool->only_pid) || heading->size > SW_LOG_BLOCK_ROOM ||
        (pool->logs.count >= MOST_LOGS && !sw_map_get(&pool->logs, heading->log)))
        return true;
    size_t number = sw_map_get(&pool->logs, heading->log);
    if (!number && !heading->offset)
        number = begin_log(pool, profile, heading);
    if (!number)
        return false;
    struct sw_jit_log *log = &profile->jit_logs.items[number - 1];
    if (heading->offset != log->bytes.count)
        return heading->offset < log->bytes.count || log->is_cut;
    sw_profile_extend_jit_log(profile, log, since_start(pool, heading->time_ns),
                              pool->shared->blocks[taken->index].bytes, heading->size);
    follow_compilation(pool, profile, number - 1, heading);
    return true;
}

void sw_jit_pool_drain(struct sw_jit_pool *pool, struct sw_profile *profile)
{
    struct sw_log_pool *shared = pool->shared;
    SW_VECTOR(struct taken) all = {0};
    for (size_t i = 0; i < SW_LOG_BLOCKS; i++) {
        uint32_t state = shared->states[i];
        if (state == SW_LOG_TAKEN ||
            (state % SW_LOG_PHASES == SW_LOG_RESTING &&
             atomic_compare_exchange_strong(&shared->states[i], &state, SW_LOG_TAKEN)))
            SW_VECTOR_PUSH(&all, (struct taken){shared->blocks[i].heading, i});
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_taken);
    SW_VECTOR_EACH (taken, &all)
        if (accept(pool, profile, taken))
            shared->states[taken->index] = SW_LOG_FREE;
    SW_VECTOR_FREE(&all);
}

void sw_jit_pool_close(struct sw_jit_pool *pool, struct sw_profile *profile)
{
    pool->shared->is_closed = true;
    sw_jit_pool_drain(pool, profile);
    for (size_t i = 0; i < SW_LOG_CUTS; i++) {
        size_t number = sw_map_get(&pool->logs, pool->shared->cuts[i]);
        if (number)
            profile->jit_logs.items[number - 1].is_cut = true;
    }
    for (size_t i = 0; i < pool->compiling.count; i++)
        end_compilation(pool, profile, i);
    SW_VECTOR_FREE(&pool->compiling);
    sw_map_free(&pool->logs);
}
