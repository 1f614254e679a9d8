#include "vm/cpython/thread_pools.h"

#include "vm/cpython/integers.h"
#include "vm/cpython/names.h"
#include "vm/cpython/objects.h"
#include "vm/cpython/scope.h"

enum {
    QUEUE_LIMIT = 1 << 16,
    /* After a SimpleQueue's header: its list, and from 3.13 on its ring and that one's size. */
    QUEUE_LIST = 2 * SW_WORD_SIZE,
    QUEUE_RING = 3 * SW_WORD_SIZE,
    QUEUE_RING_SIZE = 4 * SW_WORD_SIZE,
};

struct pool {
    uint64_t queue, executor;
    SW_VECTOR(struct sw_vm_waiter *) workers;
};

struct pools {
    struct sw_cpython_heap *heap;
    SW_VECTOR(struct pool) all;
    struct sw_map by_queue; /* index + 1 */
    struct sw_map runners;  /* by Future */
};

static void add_worker(struct pools *pools, struct sw_vm_waiter *worker,
                       const struct sw_vm_frame *frame)
{
    struct sw_cpython_heap *heap = pools->heap;
    uint64_t queue = sw_cpython_variable(heap, frame->address, "work_queue");
    size_t index = sw_map_get(&pools->by_queue, queue) - 1;
    if (index >= pools->all.count) {
        index = pools->all.count;
        uint64_t reference = sw_cpython_variable(heap, frame->address, "executor_reference");
        SW_VECTOR_PUSH(&pools->all,
                       {queue, .executor = sw_cpython_word(heap, reference,
                                                           heap->runtime->layout.object.referent)});
        sw_map_put(&pools->by_queue, queue, pools->all.count);
    }
    SW_VECTOR_PUSH(&pools->all.items[index].workers, worker);
}

static void add_thread(struct pools *pools, struct sw_vm_waiter *thread)
{
    for (size_t i = 0; i < thread->stack->count; i++) {
        const struct sw_vm_frame *frame = &thread->stack->frames[i];
        if (sw_place_is_in(thread->places[i], "/futures/thread.py", "_worker"))
            add_worker(pools, thread, frame);
        if (!sw_place_is_in(thread->places[i], "/futures/thread.py", "run"))
            continue;
        uint64_t item = sw_cpython_variable(pools->heap, frame->address, "self");
        uint64_t future = sw_cpython_attribute(pools->heap, item, "future");
        if (future)
            sw_map_put(&pools->runners, future, (uintptr_t)thread);
    }
}

/* What has been taken out is None or null by now. */
static void read_queue(struct sw_cpython_heap *heap, uint64_t queue, sw_cpython_objects *items)
{
    uint64_t body = queue + heap->runtime->layout.object.size;
    if (!sw_cpython_is_a(heap, queue, "_queue.SimpleQueue")) {
        sw_cpython_elements(heap, sw_cpython_attribute(heap, queue, "queue"), QUEUE_LIMIT, items);
    } else if (heap->runtime->layout.minor < 13) {
        sw_cpython_elements(heap, sw_cpython_word(heap, body, QUEUE_LIST), QUEUE_LIMIT, items);
    } else {
        uint64_t size = sw_cpython_word(heap, body, QUEUE_RING_SIZE);
        sw_cpython_add_words(heap, sw_cpython_word(heap, body, QUEUE_RING),
                             SW_MIN(size, QUEUE_LIMIT), items);
    }
}

static bool queues_all(struct sw_cpython_heap *heap, const struct pool *pool)
{
    struct sw_map wanted = {0};
    SW_VECTOR_EACH (worker, &pool->workers)
        sw_map_put(&wanted, (*worker)->address, 1);
    sw_cpython_objects items = {0};
    read_queue(heap, pool->queue, &items);
    for (size_t i = 0; i < items.count && wanted.count; i++)
        sw_map_remove(&wanted, sw_cpython_attribute(heap, items.items[i], "future"));
    bool has_all = !wanted.count;
    SW_VECTOR_FREE(&items);
    sw_map_free(&wanted);
    return has_all;
}

static bool is_exhausted(struct sw_cpython_heap *heap, const struct pool *pool)
{
    SW_VECTOR_EACH (worker, &pool->workers)
        if ((*worker)->kind != SW_WAIT_FUTURE || (*worker)->owner || (*worker)->has_deadline)
            return false;
    int64_t most;
    return sw_cpython_int(heap, sw_cpython_attribute(heap, pool->executor, "_max_workers"),
                          &most) &&
           most == (int64_t)pool->workers.count && queues_all(heap, pool);
}

void sw_thread_pools_explain(struct sw_cpython_heap *heap, struct sw_vm_waiter *waiters,
                             size_t count)
{
    bool is_needed = false;
    for (size_t i = 0; i < count; i++)
        is_needed |= waiters[i].kind == SW_WAIT_FUTURE;
    struct pools pools = {.heap = heap};
    for (size_t i = 0; is_needed && i < count; i++)
        add_thread(&pools, &waiters[i]);
    for (size_t i = 0; i < count; i++)
        if (waiters[i].kind == SW_WAIT_FUTURE)
            waiters[i].owner = sw_map_get_pointer(&pools.runners, waiters[i].address);
    SW_VECTOR_EACH (pool, &pools.all) {
        size_t stuck = is_exhausted(heap, pool) ? pool->workers.count : 0;
        for (size_t i = 0; i < stuck; i++) {
            pool->workers.items[i]->kind = SW_WAIT_QUEUED_FUTURE;
            pool->workers.items[i]->owner = pool->workers.items[(i + 1) % stuck];
        }
        SW_VECTOR_FREE(&pool->workers);
    }
    SW_VECTOR_FREE(&pools.all);
    sw_map_free(&pools.by_queue);
    sw_map_free(&pools.runners);
}
