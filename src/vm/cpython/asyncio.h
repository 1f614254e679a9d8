/* What is known of the `_asyncio` extension in one process, and of the objects around its tasks.
 *
 * Its structs are in no header. They are a table here, which is believed only if the sizes of the
 * target's own types agree with it, and from 3.14 on the offsets that the target publishes. */
#pragma once

#include "base/string_table.h"
#include "vm/cpython/codes.h"
#include "vm/cpython/facts.h"
#include "vm/cpython/objects.h"

/* Where a thread keeps the loop that it runs. */
enum sw_loop_slot {
    SW_LOOP_IN_HOLDER, /* in its dict, wrapped up with the id of the process that set it */
    SW_LOOP_IN_DICT,
    SW_LOOP_AFTER_STATE,
    SW_LOOP_PUBLISHED, /* and its tasks are in a linked list, not in a WeakSet */
};

/* Offsets and sizes count from the end of the object's header. */
struct sw_asyncio_layout {
    uint8_t minor;
    enum sw_loop_slot loop_slot;
    uint32_t future_size, task_size; /* without the GIL, a task in a list has one more word */
    uint32_t done;                   /* of a future */
    uint32_t waiter;                 /* of a task */
    uint32_t awaited_depth; /* in a suspended coroutine's stack, of the object that it awaits */
};

/* What is the same in every version. A task's members count from its `waiter`. */
enum {
    SW_FUTURE_LOOP = 0,
    SW_FUTURE_CALLBACK = SW_WORD_SIZE,
    SW_FUTURE_CALLBACKS = 3 * SW_WORD_SIZE,
    SW_TASK_COROUTINE = SW_WORD_SIZE,
    SW_TASK_NAME = 2 * SW_WORD_SIZE,
};

/* The section .AsyncioDebug. Offsets count from the start of each struct. */
struct sw_asyncio_published {
    struct {
        uint64_t size, name, awaited_by, is_task, awaited_by_is_set, coroutine, node;
    } task;
    struct {
        uint64_t size, tasks;
    } interpreter;
    struct {
        uint64_t size, running_loop, running_task, tasks;
    } thread;
};

enum sw_object_kind {
    SW_OBJECT_INVALID,
    SW_OBJECT_OTHER,
    SW_OBJECT_NONE,
    SW_OBJECT_COROUTINE, /* or a generator of either kind */
    SW_OBJECT_WRAPPER,   /* whose first member is the object that it drives */
    SW_OBJECT_FUTURE,
    SW_OBJECT_TASK,
    SW_OBJECT_FOREIGN_TASK, /* one that is written in Python */
    SW_OBJECT_BUILTIN,
    SW_OBJECT_METHOD,
    SW_OBJECT_FUNCTION,
    SW_OBJECT_PARTIAL,
    SW_OBJECT_INT,
    SW_OBJECT_TEXT,
};

struct sw_object {
    uint64_t address;
    enum sw_object_kind kind;
    const char *type_name; /* lasts until the end */
};

struct sw_asyncio {
    struct sw_cpython_runtime runtime;
    const struct sw_asyncio_layout *layout;
    struct sw_asyncio_published published;
    bool is_introduced; /* `published` is known, or is not needed */
    struct sw_error refusal;
    struct sw_notebook notebook;
    struct sw_cpython_heap heap, cached_heap;
    struct sw_codes codes;
    uint64_t survey; /* counts them, from 1 */
    struct sw_map types;
    struct sw_strings type_names;
    /* Once they have been seen: the PyMethodDef of task_wakeup, and the string `_parent_task`. */
    uint64_t wakeup_definition, parent_key;
};

/* NULL for a version that has no support. */
const struct sw_asyncio_layout *sw_asyncio_layout_of(const struct sw_cpython_layout *layout);

/* It must not move afterwards. */
void sw_asyncio_open(struct sw_asyncio *asyncio, const struct sw_cpython_runtime *runtime,
                     struct sw_memory *memory);
void sw_asyncio_close(struct sw_asyncio *asyncio);

/* Takes the published offsets from a binary, or sets `refusal`. */
void sw_asyncio_introduce(struct sw_asyncio *asyncio, struct sw_binary *binary);

/* Begins a survey, after which nothing that was cached is taken on trust. */
void sw_asyncio_begin(struct sw_asyncio *asyncio);

/* Notes an object's type. Zero is an invalid object, and no failure. */
struct sw_object sw_asyncio_object(struct sw_asyncio *asyncio, uint64_t address);

static inline bool sw_object_is_future(struct sw_object object)
{
    return object.kind == SW_OBJECT_FUTURE || object.kind == SW_OBJECT_TASK;
}

/* Notes a word at an offset from the end of an object's header. */
static inline uint64_t sw_asyncio_member(struct sw_asyncio *asyncio, uint64_t object,
                                         uint32_t offset)
{
    return sw_note_word(&asyncio->notebook, object + asyncio->runtime.layout.object.size + offset);
}

/* Notes whether a future has its result. */
bool sw_asyncio_is_done(struct sw_asyncio *asyncio, uint64_t future);

/* The code object at an address, as confirmed during this survey; or NULL. */
struct sw_code *sw_asyncio_code(struct sw_asyncio *asyncio, uint64_t address);
