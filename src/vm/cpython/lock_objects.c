#include "vm/cpython/lock_objects.h"

#include "vm/cpython/with_blocks.h"
#include "vm/references.h"

#include <semaphore.h>

enum {
    /* In the parking lot's entry, from the semaphore. */
    PARKED_ADDRESS = -SW_WORD_SIZE,
    PARKED_LINK = sizeof(sem_t),
    RLOCK_OWNER = SW_WORD_SIZE, /* from the lock */
    OPERAND_LIMIT = 256,
};

/* Each has the lock, or a pointer to it, straight after its header. */
static const struct {
    const char *name;
    enum sw_wait_kind kind;
} types[] = {
    {"_thread.lock", SW_WAIT_LOCK},
    {"thread.lock", SW_WAIT_LOCK},
    {"_thread.RLock", SW_WAIT_RLOCK},
    {"_queue.SimpleQueue", SW_WAIT_QUEUE_GET},
    {"_multiprocessing.SemLock", SW_WAIT_SHARED_LOCK},
};

uint64_t sw_lock_address(struct sw_cpython_heap *heap, uint64_t futex)
{
    if (heap->runtime->layout.minor < 13)
        return futex;
    /* A true entry is in a ring, so the next one links back to it. */
    uint64_t next = sw_cpython_word(heap, futex, PARKED_LINK);
    return sw_cpython_word(heap, next, SW_WORD_SIZE) == futex + PARKED_LINK
               ? sw_cpython_word(heap, futex, PARKED_ADDRESS)
               : futex;
}

/* The object, if it is a lock with that address. */
static struct sw_lock_object match(struct sw_cpython_heap *heap, uint64_t object, uint64_t address)
{
    uint64_t lock = object + heap->runtime->layout.object.size;
    if (!object || !address || (lock != address && sw_cpython_word(heap, lock, 0) != address))
        return (struct sw_lock_object){0};
    for (size_t i = 0; i < SW_COUNT(types); i++)
        if (sw_cpython_is_a(heap, object, types[i].name))
            return (struct sw_lock_object){
                types[i].kind, object,
                types[i].kind == SW_WAIT_RLOCK ? sw_cpython_word(heap, lock, RLOCK_OWNER) : 0};
    return (struct sw_lock_object){0};
}

/* Stale places come last, and what is in them must have the address too. */
struct sw_lock_object sw_lock_in_call(struct sw_cpython_heap *heap,
                                      const struct sw_cpython_scope *scope, uint64_t address)
{
    struct sw_lock_object lock = {0};
    for (size_t i = 0; address && !lock.kind && i < SW_MIN(scope->stack.count, OPERAND_LIMIT); i++)
        lock = match(heap, sw_cpython_receiver(heap, scope->stack.items[i]), address);
    /* The call may go through C, as in iter(queue.get, None). */
    for (size_t i = 0; address && !lock.kind && i < SW_MIN(scope->slots.count, OPERAND_LIMIT); i++)
        lock = match(heap, scope->slots.items[i].value, address);
    return lock;
}

/* The lock and its owner are static variables, and the only two that this function loads. */
bool sw_lock_is_import_lock(struct sw_cpython_heap *heap, uint64_t address,
                            const struct sw_map *known_ids, uint64_t *owner_id)
{
    const struct sw_cpython_runtime *runtime = heap->runtime;
    struct sw_address_range code;
    if (runtime->layout.major != 2 || !address ||
        !sw_binary_export(runtime->binary, "_PyImport_AcquireLock", &code))
        return false;
    bool is_it = false;
    uint64_t owner = 0;
    for (uint64_t variable;
         sw_reference_next(runtime->binary, &code, SW_REFERENCE_LOAD, &variable);) {
        uint64_t value = sw_cpython_word(heap, variable + runtime->bias, 0);
        is_it |= value == address;
        if (sw_map_get(known_ids, value))
            owner = value;
    }
    *owner_id = is_it ? owner : 0;
    return is_it;
}
