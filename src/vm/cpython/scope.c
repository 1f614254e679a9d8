#include "vm/cpython/scope.h"

#include "base/map.h"

#include <string.h>

enum {
    SLOT_LIMIT = 1 << 16,
    CODE_OPTIMIZED = 0x01,
    CODE_STAR_ARGUMENTS = 0x04,
    CODE_STAR_KEYWORDS = 0x08,
    KIND_CELL = 0x40,
    KIND_FREE = 0x80,
};

static int32_t int_at(struct sw_cpython_heap *heap, uint64_t object, uint32_t offset)
{
    int32_t value;
    return offset && sw_read(&heap->memory->reader, object + offset, &value, sizeof value) ? value
                                                                                           : 0;
}

/* From 3.14 on, the low bits tell a borrowed reference, or with both set a small int. */
static uint64_t untag(const struct sw_cpython_layout *layout, uint64_t word)
{
    uint64_t mask = layout->scope.tag_mask;
    return mask && (word & mask) == mask ? 0 : word & ~mask;
}

/* Adds a slot like `model` for each name in a tuple of the code object. */
static bool add_slots(struct sw_cpython_heap *heap, struct sw_cpython_scope *scope, uint32_t offset,
                      struct sw_cpython_slot model)
{
    uint64_t tuple = sw_cpython_word(heap, scope->code, offset);
    if (!(sw_cpython_flags_of(heap, tuple) & SW_TYPE_TUPLE))
        return false;
    sw_cpython_objects names = {0};
    bool is_whole = sw_cpython_elements(heap, tuple, SLOT_LIMIT, &names) == names.count;
    SW_VECTOR_EACH (name, &names) {
        model.name = *name;
        SW_VECTOR_PUSH(&scope->slots, model);
    }
    SW_VECTOR_FREE(&names);
    return is_whole;
}

static bool list_slots(struct sw_cpython_heap *heap, struct sw_cpython_scope *scope)
{
    const __typeof__(heap->runtime->layout.signature) *at = &heap->runtime->layout.signature;
    if (!add_slots(heap, scope, at->names, (struct sw_cpython_slot){0}))
        return false;
    if (!at->kinds)
        return add_slots(heap, scope, at->cells, (struct sw_cpython_slot){.is_cell = true}) &&
               add_slots(heap, scope, at->free, (struct sw_cpython_slot){.is_free = true});
    struct sw_cpython_string kinds = {.address = sw_cpython_word(heap, scope->code, at->kinds),
                                      .limit = scope->slots.count};
    bool found = sw_cpython_strings_read(heap, &kinds, 1);
    for (size_t i = 0; found && i < SW_MIN(kinds.length, scope->slots.count); i++) {
        scope->slots.items[i].is_cell = kinds.data[i] & KIND_CELL;
        scope->slots.items[i].is_free = kinds.data[i] & KIND_FREE;
    }
    sw_cpython_strings_free(&kinds, 1);
    return found;
}

/* Before 3.11 an argument that an inner function uses has two slots, of which the cell counts. */
static void merge_cells(struct sw_cpython_heap *heap, struct sw_cpython_scope *scope,
                        size_t argument_count)
{
    struct sw_map by_name = {0};
    size_t kept = 0;
    for (size_t i = 0; i < scope->slots.count; i++) {
        struct sw_cpython_slot slot = scope->slots.items[i];
        char name[SW_CPYTHON_NAME_SIZE] = "";
        if (i < argument_count || slot.is_cell)
            sw_cpython_text(heap, slot.name, name, sizeof name);
        uint64_t hash = sw_hash_bytes(name, strlen(name));
        size_t twin = slot.is_cell ? sw_map_get(&by_name, hash) : 0;
        if (twin) {
            scope->slots.items[twin - 1].is_cell = true;
            scope->slots.items[twin - 1].value = slot.value;
            continue;
        }
        scope->slots.items[kept++] = slot;
        if (i < argument_count)
            sw_map_put(&by_name, hash, kept);
    }
    scope->slots.count = kept;
    sw_map_free(&by_name);
}

static void fill_slots(struct sw_cpython_heap *heap, struct sw_cpython_scope *scope,
                       const uint64_t *words, int32_t flags)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    size_t argument_count = (size_t)int_at(heap, scope->code, layout->signature.positional) +
                            (size_t)int_at(heap, scope->code, layout->signature.keyword_only) +
                            !!(flags & CODE_STAR_ARGUMENTS) + !!(flags & CODE_STAR_KEYWORDS);
    bool has_cells = false;
    for (size_t i = 0; i < scope->slots.count; i++) {
        struct sw_cpython_slot *slot = &scope->slots.items[i];
        slot->is_argument = i < argument_count;
        slot->value = words[i];
        has_cells |= slot->is_cell;
        /* The cell is not there yet as the frame starts, nor while a comprehension has the slot. */
        if ((slot->is_cell || slot->is_free) && sw_cpython_is_a(heap, slot->value, "cell"))
            slot->value = sw_cpython_word(heap, slot->value, layout->object.size);
    }
    if (has_cells && !layout->signature.kinds)
        merge_cells(heap, scope, argument_count);
}

bool sw_cpython_scope_read(struct sw_cpython_heap *heap, uint64_t frame,
                           struct sw_cpython_scope *scope)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    *scope = (struct sw_cpython_scope){
        .code = untag(layout, sw_cpython_word(heap, frame, layout->frame.code)),
        .globals = sw_cpython_word(heap, frame, layout->scope.globals),
    };
    if (!sw_cpython_is_a(heap, scope->code, "code") || !list_slots(heap, scope)) {
        scope->slots.count = 0;
        return false;
    }
    int32_t flags = int_at(heap, scope->code, layout->code.flags);
    if (!(flags & CODE_OPTIMIZED))
        scope->mapping = sw_cpython_word(heap, frame, layout->scope.mapping);

    size_t slot_count = scope->slots.count;
    int64_t room = int_at(heap, scope->code, layout->signature.stack_size);
    room = SW_MAX(0, SW_MIN(room, SLOT_LIMIT));
    sw_cpython_objects *words = &scope->stack;
    sw_cpython_add_words(heap, frame + layout->scope.slots, slot_count + (size_t)room, words);
    if (words->count < slot_count) {
        scope->slots.count = words->count = 0;
        return false;
    }
    SW_VECTOR_EACH (word, words)
        *word = untag(layout, *word);
    if (slot_count) {
        fill_slots(heap, scope, words->items, flags);
        words->count -= slot_count;
        memmove(words->items, words->items + slot_count, words->count * sizeof *words->items);
    }
    return true;
}

void sw_cpython_scope_free(struct sw_cpython_scope *scope)
{
    SW_VECTOR_FREE(&scope->slots);
    SW_VECTOR_FREE(&scope->stack);
}

uint64_t sw_cpython_scope_get(struct sw_cpython_heap *heap, const struct sw_cpython_scope *scope,
                              const char *name)
{
    SW_VECTOR_EACH (slot, &scope->slots) {
        char text[SW_CPYTHON_NAME_SIZE];
        if (slot->value && sw_cpython_text(heap, slot->name, text, sizeof text) &&
            !strcmp(text, name))
            return slot->value;
    }
    return 0;
}

uint64_t sw_cpython_variable(struct sw_cpython_heap *heap, uint64_t frame, const char *name)
{
    struct sw_cpython_scope scope;
    sw_cpython_scope_read(heap, frame, &scope);
    uint64_t value = sw_cpython_scope_get(heap, &scope, name);
    sw_cpython_scope_free(&scope);
    return value;
}

static enum sw_generator_state state_of_frame_object(struct sw_cpython_heap *heap, uint64_t frame)
{
    if (!frame)
        return SW_GENERATOR_FINISHED;
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    if (int_at(heap, frame, layout->frame.position) < 0)
        return SW_GENERATOR_CREATED;
    /* A frame says where the top of its stack is only while it does not run. */
    bool is_running = layout->scope.stack_depth
                          ? int_at(heap, frame, layout->scope.stack_depth) < 0
                          : !sw_cpython_word(heap, frame, layout->scope.stack_end);
    return is_running ? SW_GENERATOR_RUNNING : SW_GENERATOR_SUSPENDED;
}

struct sw_cpython_generator sw_cpython_generator_read(struct sw_cpython_heap *heap, uint64_t object)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    const __typeof__(layout->generator) *at = &layout->generator;
    struct sw_cpython_generator generator = {.state = SW_GENERATOR_FINISHED};
    int8_t state;
    if (!at->state) {
        generator.frame = sw_cpython_word(heap, object, at->frame);
        generator.state = state_of_frame_object(heap, generator.frame);
    } else if (sw_read(&heap->memory->reader, object + at->state, &state, 1) &&
               state <= at->executing) {
        generator.frame = object + at->frame;
        generator.state = state == at->created     ? SW_GENERATOR_CREATED
                          : state == at->executing ? SW_GENERATOR_RUNNING
                                                   : SW_GENERATOR_SUSPENDED;
    }
    /* Before 3.5 it goes by the name of its code. */
    uint64_t code = at->name ? 0 : sw_cpython_word(heap, object, at->code);
    generator.name = at->name ? sw_cpython_word(heap, object, at->name)
                              : sw_cpython_word(heap, code, layout->code.name);
    return generator;
}
