#include "vm/cpython/object_names.h"

#include "vm/cpython/integers.h"
#include "vm/cpython/objects.h"

#include <inttypes.h>
#include <string.h>

enum {
    CHILD_LIMIT = 1 << 12,
    ENTRY_LIMIT = 1 << 16, /* in one catalogue */
    PART_SIZE = 80,
};

/* How an entry is reached, and so what its `label` is. */
enum step {
    STEP_VARIABLE,  /* a string */
    STEP_CLASS,     /* the type whose name stands for it */
    STEP_ATTRIBUTE, /* a string */
    STEP_MEMBER,    /* a C string */
    STEP_KEY,       /* any object */
    STEP_INDEX,
};

struct entry {
    uint64_t object, label;
    enum step step;
    size_t parent;
    unsigned depth;
};

/* All that is within `depth` steps of some variables, nearest first. */
struct catalogue {
    SW_VECTOR(struct entry) entries;
    struct sw_map by_object; /* index + 1 */
    size_t opened;           /* the entries before it have been looked into */
    unsigned depth;
    uint64_t globals; /* if the variables are a module's */
};

enum shape {
    SHAPE_PLAIN = 1,
    SHAPE_DICT,
    SHAPE_SEQUENCE,
    SHAPE_CLASS,
    SHAPE_INSTANCE,
    SHAPE_BUFFER,
};

static void add(struct catalogue *catalogue, struct entry entry)
{
    if (!entry.object || catalogue->entries.count >= ENTRY_LIMIT ||
        sw_map_get(&catalogue->by_object, entry.object))
        return;
    entry.depth = catalogue->depth;
    SW_VECTOR_PUSH(&catalogue->entries, entry);
    sw_map_put(&catalogue->by_object, entry.object, catalogue->entries.count);
}

static void add_items(struct sw_cpython_heap *heap, struct catalogue *catalogue, uint64_t object,
                      void (*list)(struct sw_cpython_heap *, uint64_t, struct sw_cpython_items *),
                      enum step step, size_t parent)
{
    struct sw_cpython_items items = {.limit = CHILD_LIMIT};
    list(heap, object, &items);
    SW_VECTOR_EACH (item, &items.all)
        add(catalogue, (struct entry){item->value, item->key, step, .parent = parent});
    SW_VECTOR_FREE(&items.all);
}

static enum shape find_shape(struct sw_cpython_heap *heap, uint64_t object)
{
    uint64_t flags = sw_cpython_flags_of(heap, object);
    if (flags & SW_TYPE_DICT)
        return SHAPE_DICT;
    if (flags & (SW_TYPE_LIST | SW_TYPE_TUPLE))
        return SHAPE_SEQUENCE;
    if (flags & SW_TYPE_TYPE)
        return SHAPE_CLASS;
    if (sw_cpython_is_a(heap, object, "_ctypes._CData"))
        return SHAPE_BUFFER;
    return flags & SW_TYPE_HEAP || sw_cpython_is_a(heap, object, "module") ||
                   sw_cpython_is_a(heap, object, "instance")
               ? SHAPE_INSTANCE
               : SHAPE_PLAIN;
}

static enum shape shape_of(struct sw_object_names *names, uint64_t object)
{
    uint64_t type = sw_cpython_type_of(names->heap, object);
    if (!sw_map_get(&names->shapes, type))
        sw_map_put(&names->shapes, type, find_shape(names->heap, object));
    return (enum shape)sw_map_get(&names->shapes, type);
}

static void open_instance(struct sw_cpython_heap *heap, struct catalogue *catalogue, size_t index)
{
    uint64_t object = catalogue->entries.items[index].object;
    uint64_t type = sw_cpython_type_of(heap, object);
    add_items(heap, catalogue, object, sw_cpython_attributes, STEP_ATTRIBUTE, index);
    sw_cpython_members members = {0};
    sw_cpython_own_members(heap, type, &members);
    SW_VECTOR_EACH (member, &members)
        if (member->is_slot)
            add(catalogue, (struct entry){sw_cpython_word(heap, object, (int64_t)member->offset),
                                          member->name, STEP_MEMBER, .parent = index});
    SW_VECTOR_FREE(&members);
    add(catalogue, (struct entry){type, type, .step = STEP_CLASS});
}

static void open_entry(struct sw_object_names *names, struct catalogue *catalogue, size_t index)
{
    struct sw_cpython_heap *heap = names->heap;
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    uint64_t object = catalogue->entries.items[index].object;
    enum shape shape = shape_of(names, object);
    if (shape == SHAPE_DICT) {
        add_items(heap, catalogue, object, sw_cpython_dict_items, STEP_KEY, index);
    } else if (shape == SHAPE_SEQUENCE) {
        sw_cpython_objects elements = {0};
        sw_cpython_elements(heap, object, CHILD_LIMIT, &elements);
        for (size_t i = 0; i < elements.count; i++)
            add(catalogue, (struct entry){elements.items[i], i, STEP_INDEX, .parent = index});
        SW_VECTOR_FREE(&elements);
    } else if (shape == SHAPE_CLASS) {
        add_items(heap, catalogue, sw_cpython_word(heap, object, layout->type.dict),
                  sw_cpython_dict_items, STEP_ATTRIBUTE, index);
    } else if (shape == SHAPE_INSTANCE) {
        open_instance(heap, catalogue, index);
    } else if (shape == SHAPE_BUFFER) {
        sw_map_put(&catalogue->by_object, sw_cpython_word(heap, object, layout->object.size),
                   index + 1);
    }
}

/* The index + 1 of the object's entry, or zero. */
static size_t search(struct sw_object_names *names, struct catalogue *catalogue, uint64_t object,
                     unsigned depth)
{
    while (catalogue->depth < depth) {
        catalogue->depth++;
        for (size_t end = catalogue->entries.count; catalogue->opened < end && names->budget;
             names->budget--)
            open_entry(names, catalogue, catalogue->opened++);
    }
    size_t number = sw_map_get(&catalogue->by_object, object);
    bool is_there = number && number <= catalogue->entries.count;
    return is_there && catalogue->entries.items[number - 1].depth <= depth ? number : 0;
}

static char *key_text(struct sw_cpython_heap *heap, uint64_t key)
{
    char text[PART_SIZE];
    int64_t number;
    if (sw_cpython_text(heap, key, text, sizeof text))
        return sw_format_text("['%s']", text);
    return sw_cpython_int(heap, key, &number) ? sw_format_text("[%" PRId64 "]", number)
                                              : sw_copy_text("[...]");
}

static char *step_text(struct sw_cpython_heap *heap, const struct entry *entry)
{
    if (entry->step == STEP_KEY)
        return key_text(heap, entry->label);
    if (entry->step == STEP_INDEX)
        return sw_format_text("[%" PRIu64 "]", entry->label);
    char text[PART_SIZE];
    if (entry->step == STEP_CLASS)
        sw_cpython_c_text(heap,
                          sw_cpython_word(heap, entry->label, heap->runtime->layout.type.name),
                          text, sizeof text);
    else if (entry->step == STEP_MEMBER)
        sw_cpython_c_text(heap, entry->label, text, sizeof text);
    else
        sw_cpython_text(heap, entry->label, text, sizeof text);
    return sw_format_text("%s%s", entry->step > STEP_CLASS ? "." : "", text);
}

static const char *spell(struct sw_object_names *names, const struct catalogue *catalogue,
                         size_t index)
{
    struct sw_cpython_heap *heap = names->heap;
    SW_AUTO_FREE char *path = sw_copy_text("");
    const struct entry *entry = &catalogue->entries.items[index];
    for (;; entry = &catalogue->entries.items[entry->parent]) {
        SW_AUTO_FREE char *step = step_text(heap, entry);
        SW_AUTO_FREE char *rest = path;
        path = sw_format_text("%s%s", step, rest);
        if (entry->step <= STEP_CLASS)
            break;
    }
    char module[PART_SIZE] = "";
    if (entry->step == STEP_VARIABLE)
        sw_cpython_text(heap, sw_cpython_dict_get(heap, catalogue->globals, "__name__"), module,
                        sizeof module);
    /* Not `__main__`, nor multiprocessing's `__mp_main__`. */
    bool is_qualified = *module && strncmp(module, "__", 2) != 0;
    SW_AUTO_FREE char *name = is_qualified ? sw_format_text("%s.%s", module, path) : NULL;
    return sw_arena_copy_text(names->texts, name ? name : path, strlen(name ? name : path));
}

static struct catalogue *module_catalogue(struct sw_object_names *names, uint64_t globals)
{
    struct catalogue *catalogue = sw_map_get_pointer(&names->globals, globals);
    if (catalogue)
        return catalogue;
    catalogue = SW_NEW(struct catalogue);
    catalogue->globals = globals;
    add_items(names->heap, catalogue, globals, sw_cpython_dict_items, STEP_VARIABLE, 0);
    sw_map_put(&names->globals, globals, (uintptr_t)catalogue);
    return catalogue;
}

/* `self` says nothing outside its method, so its class stands for it. */
static void add_locals(struct sw_cpython_heap *heap, const struct sw_cpython_scope *scope,
                       struct catalogue *catalogue)
{
    uint64_t self = sw_cpython_scope_get(heap, scope, "self");
    uint64_t type = sw_cpython_type_of(heap, self);
    if (sw_cpython_word(heap, type, heap->runtime->layout.type.flags) & SW_TYPE_HEAP)
        add(catalogue, (struct entry){self, type, .step = STEP_CLASS});
    SW_VECTOR_EACH (slot, &scope->slots)
        add(catalogue, (struct entry){slot->value, slot->name, .step = STEP_VARIABLE});
}

static void free_catalogue(struct catalogue *catalogue)
{
    SW_VECTOR_FREE(&catalogue->entries);
    sw_map_free(&catalogue->by_object);
}

static const char *search_all(struct sw_object_names *names, uint64_t object,
                              struct catalogue **modules, struct catalogue *locals, size_t count,
                              bool shared)
{
    static const struct {
        unsigned depth;
        bool is_global, only_if_shared;
    } order[] = {
        {0, true, false}, {1, true, true},   {0, false, false}, {1, false, false},
        {1, true, false}, {2, false, false}, {3, false, true},  {2, true, true},
    };
    for (size_t round = 0; round < SW_COUNT(order); round++) {
        for (size_t i = 0; i < count && (shared || !order[round].only_if_shared); i++) {
            struct catalogue *catalogue = order[round].is_global ? modules[i] : &locals[i];
            size_t number = search(names, catalogue, object, order[round].depth);
            if (number)
                return spell(names, catalogue, number - 1);
        }
    }
    return NULL;
}

const char *sw_object_name(struct sw_object_names *names, uint64_t object,
                           const struct sw_naming_frames *frames, bool shared)
{
    const char *name = sw_map_get_pointer(&names->known, object);
    if (name || !object)
        return name;
    struct catalogue *modules[SW_NAMING_FRAME_LIMIT];
    struct catalogue locals[SW_NAMING_FRAME_LIMIT] = {0};
    size_t count = frames->count;
    for (size_t i = 0; i < count; i++) {
        struct sw_cpython_scope scope;
        sw_cpython_scope_read(names->heap, frames->all[i], &scope);
        modules[i] = module_catalogue(names, scope.globals);
        add_locals(names->heap, &scope, &locals[i]);
        sw_cpython_scope_free(&scope);
    }
    name = search_all(names, object, modules, locals, count, shared);
    for (size_t i = 0; i < count; i++)
        free_catalogue(&locals[i]);
    if (name)
        sw_map_put(&names->known, object, (uintptr_t)name);
    return name;
}

void sw_object_names_free(struct sw_object_names *names)
{
    SW_MAP_EACH (entry, &names->globals) {
        struct catalogue *catalogue = sw_map_get_pointer(&names->globals, entry->key);
        free_catalogue(catalogue);
        free(catalogue);
    }
    sw_map_free(&names->globals);
    sw_map_free(&names->known);
    sw_map_free(&names->shapes);
}
