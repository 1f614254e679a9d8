#include "vm/cpython/lock_holders.h"

#include "vm/cpython/names.h"
#include "vm/cpython/with_blocks.h"

enum {
    NESTING_LIMIT = 64, /* blocks that are followed into managers, for each block of a stack */
};

static uint64_t lock_of_condition(struct sw_cpython_heap *heap, uint64_t object)
{
    bool is_condition =
        sw_cpython_is_a(heap, object, "Condition") || sw_cpython_is_a(heap, object, "_Condition");
    const char *name = heap->runtime->layout.major == 2 ? "_Condition__lock" : "_lock";
    return is_condition ? sw_cpython_attribute(heap, object, name) : 0;
}

static bool releases_between(struct sw_cpython *python, const struct sw_vm_frame *frame,
                             int64_t after, int64_t before)
{
    static const char name[] = "release";
    uint64_t hash = sw_hash_bytes(name, sizeof name - 1);
    struct sw_code *code = sw_codes_get(&python->codes, frame->code);
    if (!code)
        return false;
    const struct sw_call_sites *sites = sw_codes_call_sites(&python->codes, code);
    SW_VECTOR_EACH (site, &sites->all)
        if (site->name == hash && site->offset > after && site->offset < before)
            return true;
    return false;
}

/* The blocks in which a @contextmanager has yielded. Returns whether it has released anything. */
static bool add_generator_blocks(struct sw_cpython *python, uint64_t manager,
                                 sw_with_blocks *blocks)
{
    struct sw_cpython_heap *heap = &python->heap;
    if (!strstr(sw_cpython_type_name(heap, manager).text, "GeneratorContextManager"))
        return false;
    uint64_t object = sw_cpython_attribute(heap, manager, "gen");
    if (!sw_cpython_is_a(heap, object, "generator"))
        return false;
    struct sw_cpython_generator generator = sw_cpython_generator_read(heap, object);
    struct sw_cpython_frame frame;
    if (generator.state != SW_GENERATOR_SUSPENDED ||
        !sw_cpython_read_frame(&python->runtime.layout, &heap->memory->reader, generator.frame,
                               &frame))
        return false;
    struct sw_code *code = sw_codes_get(&python->codes, frame.code);
    if (!code && !(code = sw_codes_load(&python->codes, frame.code)))
        return false;
    if (frame.copy_id)
        frame.offset = sw_codes_offset_in_copy(&python->codes, code, frame.copy_id, frame.offset);
    struct sw_vm_frame suspended = {frame.code, frame.offset, .address = generator.frame};
    sw_with_blocks_read(heap, &suspended, blocks);
    return releases_between(python, &suspended, 0, suspended.offset);
}

static void claim(struct sw_lock_holders *holders, uint64_t lock, struct sw_lock_holder holder)
{
    size_t number = sw_map_get(&holders->by_lock, lock);
    if (!number) {
        SW_VECTOR_PUSH(&holders->all, holder);
        sw_map_put(&holders->by_lock, lock, holders->all.count);
    } else if (holders->all.items[number - 1].thread == holder.thread) {
        holders->all.items[number - 1] = holder;
    } else {
        holders->all.items[number - 1].thread = NULL;
    }
}

/* Returns whether older blocks may have lent their locks. */
static bool claim_block(struct sw_lock_holders *holders, struct sw_cpython *python,
                        struct sw_with_block block, const struct sw_map *lent,
                        struct sw_lock_holder holder)
{
    sw_with_blocks inner = {0};
    SW_VECTOR_PUSH(&inner, block);
    for (size_t i = 0; i < SW_MIN(inner.count, NESTING_LIMIT); i++) {
        uint64_t manager = inner.items[i].manager;
        uint64_t lock = lock_of_condition(&python->heap, manager);
        lock = lock ? lock : manager;
        if (!sw_map_get(lent, lock))
            claim(holders, lock, holder);
        holder.may_be_lent |= add_generator_blocks(python, manager, &inner);
    }
    SW_VECTOR_FREE(&inner);
    return holder.may_be_lent;
}

void sw_lock_holders_add(struct sw_lock_holders *holders, struct sw_cpython *python,
                         const struct sw_vm_waiter *thread)
{
    struct sw_cpython_heap *heap = &python->heap;
    struct sw_map lent = {0}; /* locks that Condition.wait has released for the older frames */
    sw_with_blocks blocks = {0};
    bool may_be_lent = false;
    for (size_t i = 0; i < thread->stack->count; i++) {
        const struct sw_vm_frame *frame = &thread->stack->frames[i];
        if (!thread->places[i].function)
            continue;
        blocks.count = 0;
        sw_with_blocks_read(heap, frame, &blocks);
        SW_VECTOR_EACH (block, &blocks)
            may_be_lent =
                claim_block(holders, python, *block, &lent,
                            (struct sw_lock_holder){thread, i, block->offset, may_be_lent});
        if (sw_place_is_in(thread->places[i], "/threading.py", "wait"))
            sw_map_put(&lent,
                       lock_of_condition(heap, sw_cpython_variable(heap, frame->address, "self")),
                       1);
    }
    SW_VECTOR_FREE(&blocks);
    sw_map_free(&lent);
}

const struct sw_lock_holder *sw_lock_holders_find(const struct sw_lock_holders *holders,
                                                  uint64_t lock)
{
    size_t number = sw_map_get(&holders->by_lock, lock);
    return number && holders->all.items[number - 1].thread ? &holders->all.items[number - 1] : NULL;
}

void sw_lock_holders_free(struct sw_lock_holders *holders)
{
    SW_VECTOR_FREE(&holders->all);
    sw_map_free(&holders->by_lock);
}

bool sw_lock_holder_is_sure(struct sw_cpython *python, const struct sw_lock_holder *holder)
{
    const struct sw_vm_frame *frames = holder->thread->stack->frames;
    for (size_t i = 0; i <= holder->frame; i++)
        if (releases_between(python, &frames[i], i == holder->frame ? holder->offset : 0,
                             frames[i].offset))
            return false;
    return !holder->may_be_lent;
}

bool sw_frame_will_release(struct sw_cpython *python, const struct sw_vm_frame *frame)
{
    return releases_between(python, frame, frame->offset, INT64_MAX);
}
