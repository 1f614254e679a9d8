#include "format/address_stacks.h"

#include "format/mapped_files.h"
#include "profile/runtime.h"

/* PyPy's JIT code reads, innermost first: pc, start of the code, JIT_INNER, ids, JIT_OUTER. */
enum {
    JIT_INNER = 2,
    JIT_OUTER = 3,
};

/* An address with its frames, which are `count` from `first` on in the resolver's list. */
struct place {
    uint32_t first, count;
    bool is_named, is_interpreter;
};

struct resolver {
    struct sw_profile *profile;
    struct sw_legend *legend;
    struct sw_mapped_files files;
    bool has_interpreter, has_brackets;
    bool always_doubles;                /* every stack has its first slot twice */
    struct sw_map places_by_address[2]; /* of leaves and of return addresses, to place + 1 */
    SW_VECTOR(struct place) places;
    SW_VECTOR(struct sw_frame) frames;
};

static bool is_id(const struct resolver *resolver, uint64_t slot)
{
    return slot >> 60 == SW_FIRST_VIRTUAL_ID >> 60 || sw_legend_has(resolver->legend, slot);
}

static bool is_interpreter(const char *path)
{
    const char *name = basename(path);
    name += strncmp(name, "lib", 3) == 0 ? 3 : 0;
    return strncmp(name, "python", 6) == 0 || strncmp(name, "pypy", 4) == 0;
}

static bool starts_doubled(const sw_slots *slots)
{
    return slots->count >= 2 && slots->items[0] == slots->items[1];
}

/* The first vmprof stored the leaf twice. But two equal ids may be a recursion. */
static size_t leaf_of(const struct resolver *resolver, const sw_slots *slots)
{
    return starts_doubled(slots) && (resolver->always_doubles || !is_id(resolver, slots->items[0]));
}

static bool is_address(const struct resolver *resolver, const sw_slots *slots, size_t i)
{
    uint64_t slot = slots->items[i];
    bool is_code_start = i && i + 1 < slots->count && slots->items[i + 1] == JIT_INNER;
    if (resolver->has_brackets && (is_code_start || slot == JIT_INNER || slot == JIT_OUTER))
        return false;
    return slot && !is_id(resolver, slot);
}

static void survey(struct resolver *resolver, struct sw_raw_stacks *stacks)
{
    const struct sw_memory_map *map = resolver->files.map;
    SW_VECTOR_EACH (path, &map->paths.texts)
        resolver->has_interpreter |= is_interpreter(*path);
    struct sw_map checked = {0};
    size_t doubled = 0;
    for (size_t stack = 0; stack < stacks->ends.count; stack++) {
        const sw_slots *slots = sw_raw_stacks_get(stacks, stack);
        doubled += starts_doubled(slots);
        for (size_t i = 1 + starts_doubled(slots); i < slots->count; i++) {
            if (sw_map_get(&checked, slots->items[i]) || !is_address(resolver, slots, i))
                continue;
            sw_map_put(&checked, slots->items[i], true);
            sw_mapped_files_check(&resolver->files, slots->items[i]);
        }
    }
    resolver->always_doubles = doubled > 1 && doubled == stacks->ends.count;
    sw_map_free(&checked);
}

static struct place place_of(struct resolver *resolver, uint64_t address, bool is_return_address)
{
    struct sw_map *known = &resolver->places_by_address[is_return_address];
    size_t number = sw_map_get(known, address);
    if (number)
        return resolver->places.items[number - 1];
    struct sw_frame frames[SW_INLINE_DEPTH_LIMIT];
    struct place place = {.first = resolver->frames.count};
    place.count = sw_mapped_files_name(&resolver->files, resolver->profile, address,
                                       is_return_address, &place.is_named, frames);
    for (size_t i = 0; i < place.count; i++)
        SW_VECTOR_PUSH(&resolver->frames, frames[i]);
    /* Code without a file is the interpreter's too: its trampolines, or what its JIT made. */
    const char *library = sw_strings_get(&resolver->profile->strings, frames[0].library);
    place.is_interpreter = resolver->has_interpreter && (!*library || is_interpreter(library));
    SW_VECTOR_PUSH(&resolver->places, place);
    sw_map_put(known, address, resolver->places.count);
    return place;
}

static uint32_t push(struct sw_profile *profile, uint32_t stack, struct sw_frame frame,
                     uint16_t flags)
{
    frame.flags |= flags;
    return sw_profile_stack(profile, stack, sw_profile_frame(profile, &frame));
}

/* Where a C frame lies among the stack's Python frames. */
enum zone {
    NO_PYTHON,
    BEFORE,
    BETWEEN,
    AFTER,
};

/* As in our own recordings, the interpreter's frames are hidden unless they say something. */
static uint32_t push_place(struct resolver *resolver, uint32_t stack, struct place place,
                           enum zone zone)
{
    bool is_hidden = zone == BEFORE ? resolver->has_interpreter
                                    : place.is_interpreter &&
                                          (zone == BETWEEN || (zone == AFTER && !place.is_named));
    for (uint32_t i = 0; i < place.count; i++)
        stack = push(resolver->profile, stack, resolver->frames.items[place.first + i],
                     is_hidden ? SW_FRAME_INTERNAL : 0);
    return stack;
}

static uint32_t resolve(void *context, const sw_slots *slots)
{
    struct resolver *resolver = context;
    size_t leaf = leaf_of(resolver, slots), innermost_id = leaf;
    while (innermost_id < slots->count && !is_id(resolver, slots->items[innermost_id]))
        innermost_id++;
    enum zone zone = innermost_id < slots->count ? BEFORE : NO_PYTHON;
    uint32_t stack = 0;
    uint16_t flags = 0;
    for (size_t i = slots->count; i-- > leaf;) {
        uint64_t slot = slots->items[i];
        if (is_id(resolver, slot)) {
            struct sw_frame frame =
                sw_legend_frame(resolver->legend, resolver->profile, slot, SW_FRAME_PYTHON);
            stack = push(resolver->profile, stack, frame, flags);
            zone = i == innermost_id ? AFTER : BETWEEN;
        } else if (is_address(resolver, slots, i)) {
            stack = push_place(resolver, stack, place_of(resolver, slot, i > leaf), zone);
        } else {
            flags = slot == JIT_OUTER ? SW_FRAME_COMPILED : 0;
        }
    }
    return stack;
}

void sw_address_stacks_resolve(struct sw_raw_stacks *stacks, struct sw_legend *legend,
                               const struct sw_memory_map *map, struct sw_reading *reading)
{
    struct resolver resolver = {reading->profile, legend,
                                .files = {.map = map, .profile_path = reading->path}};
    resolver.has_brackets = sw_runtime_is_pypy(sw_profile_runtime(reading->profile));
    survey(&resolver, stacks);
    sw_raw_stacks_resolve(stacks, reading, resolve, &resolver);
    /* Where the functions have names, the lack of the interpreter's binary is no loss. */
    sw_mapped_files_warn(&resolver.files, !legend->by_id.count, &reading->remarks);
    sw_mapped_files_free(&resolver.files);
    for (size_t i = 0; i < SW_COUNT(resolver.places_by_address); i++)
        sw_map_free(&resolver.places_by_address[i]);
    SW_VECTOR_FREE(&resolver.places);
    SW_VECTOR_FREE(&resolver.frames);
}
