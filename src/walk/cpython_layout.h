/* Where one version of CPython keeps things: all that differs between versions, as plain data.
 *
 * Members are byte offsets unless they say otherwise. One marked "optional" is zero in versions
 * that lack it. scripts/generate_layouts.py fills in a row from a version's headers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Every offset into a thread state, a frame or an object's fixed part is below this. */
    SW_CPYTHON_STRUCT_LIMIT = 512,
    SW_REFERENCE_TAG_MASK = 3, /* the bits of a frame's reference that are not the address */
};

/* How frames are linked, and what ties them to the C stack. */
enum sw_cpython_chain {
    SW_CHAIN_OBJECTS,      /* heap objects, each run by an evaluator call of its own */
    SW_CHAIN_CFRAMES,      /* runs that end at `is_entry`, beside a chain of C structs */
    SW_CHAIN_ENTRY_FRAMES, /* runs that end at a shim frame on the C stack */
};

enum sw_line_encoding {
    SW_LINES_UNSIGNED_STEPS,
    SW_LINES_SIGNED_STEPS,
    SW_LINES_RANGES,
    SW_LINES_LOCATIONS,
};

enum sw_cpython_dict_kind {
    SW_DICT_TABLE,   /* the dict points to its hash table */
    SW_DICT_KEYS,    /* the hash table is in a keys object, which instances may share */
    SW_DICT_ORDERED, /* the keys object has indices, then dense entries */
    SW_DICT_PACKED,  /* the same, and entries with string keys have no hash */
};

/* Where an instance with a managed dict keeps its attributes while it has no dict. */
enum sw_cpython_values_kind {
    SW_VALUES_NONE,
    SW_VALUES_POINTER, /* behind a pointer just before the dict's */
    SW_VALUES_TAGGED,  /* behind the dict's pointer, less one */
    SW_VALUES_INLINE,  /* after the instance */
};

/* A member of the layout whose value the target's _Py_DebugOffsets has at `position`. */
struct sw_cpython_published {
    uint16_t member, position;
};

struct sw_cpython_layout {
    uint8_t major, minor;
    bool free_threaded;
    enum sw_cpython_chain chain;
    enum sw_line_encoding lines;
    enum sw_cpython_dict_kind dicts;
    enum sw_cpython_values_kind values;

    struct {
        uint32_t interpreters, current_thread, gil, collector; /* all optional */
    } runtime;
    struct {
        uint32_t next, threads, modules;
        uint32_t gil, collector; /* optional */
    } interpreter;
    struct {
        uint32_t is_running, frame; /* optional */
    } collector;
    struct {
        uint32_t size, holder;
    } gil;
    struct {
        uint32_t next, interpreter, pthread;
        uint32_t extent; /* optional: its size, if it holds the root cframe or the base frame */
        uint32_t top;    /* the newest frame, or the newest cframe where there are any */
        uint32_t size, dict, context_version;           /* optional */
        uint32_t tid, serial;                           /* optional */
        uint32_t status, attached_mask, attached_value; /* optional */
    } thread;
    struct {
        uint32_t frame, previous; /* optional */
    } cframe;
    struct {
        uint32_t previous, code, position;
        uint32_t position_unit; /* in bytes; zero where it is a pointer */
        uint32_t owner, is_entry, locals, stack_top, copy_id; /* optional */
    } frame;
    struct {
        uint32_t size, name, file, first_line, line_table, flags, names;
        uint32_t bytecode_object;   /* optional: where the bytecode is not inside */
        uint32_t first_long_opcode; /* optional: instructions take 1 byte below it, 3 from it on */
        /* All optional. `copies` is the array of thread-local bytecode. */
        uint32_t bytecode, first_traceable, version, local_count, stack_size, copies;
    } code;
    struct { /* in a frame */
        uint32_t slots, globals, mapping;
        uint32_t stack_end, stack_depth; /* optional: a pointer, or a count, like frame.stack_top */
        uint32_t block_count, blocks;    /* optional */
        uint32_t tag_mask;               /* optional: the bits of a slot that are no address */
    } scope;
    struct { /* in a code object */
        uint32_t positional, stack_size, names;
        uint32_t keyword_only, cells, free, kinds, handlers; /* optional */
    } signature;
    struct {
        uint32_t frame;             /* a pointer, or the frame itself where there is a `state` */
        uint32_t name, code, state; /* optional */
        int32_t created, executing; /* states: those between are suspended, later ones finished */
        int32_t delegating;         /* optional: the state while it awaits or yields from */
    } generator;
    struct {
        uint32_t size; /* of the header, after which floats and cells have their contents */
        uint32_t type, length, bytes, items, list_items, array_bytes, digits;
        uint32_t digit_tag; /* optional: an int's length and sign, where `length` is not */
        uint32_t referent;  /* of a weak reference */
        uint32_t arguments; /* of an exception */
    } object;
    struct {
        uint32_t name, code, closure;
    } function;
    struct {
        uint32_t function, self;
        uint32_t type; /* optional */
    } method;
    struct {
        uint32_t definition, self;
    } builtin;
    struct { /* optional: 2.7's old-style instances and their classes */
        uint32_t type, attributes, type_name, type_dict;
    } classic;
    struct {
        uint32_t filled, count, mask, table;
        uint32_t key; /* in an entry, whose other word is the hash */
    } set;
    struct {
        uint32_t first_block, first_index, count, limit;
        /* A block's link to the next follows its items. Their number is zero if unknown. */
        uint32_t block_items, block_length;
    } deque;
    struct {
        uint32_t name, basic_size, flags, dict_offset, item_size, repr, members, base, dict;
        uint32_t qualified_name, shared_keys; /* optional */
    } type;
    struct {
        uint32_t length, pointer;
        uint32_t state, kind_unit, compact_mask, ascii_mask, ascii_size,
            compact_size; /* optional */
    } text;
    struct {
        uint32_t size, count, keys, values, slots, used, index_bytes, kind, table, first_value;
        uint32_t managed; /* optional: how far before an instance its dict's pointer is */
    } dict;

    /* Optional, a character for each opcode: its number of cache entries as a digit, and its
     * enum sw_cpython_instruction. */
    const char *opcode_caches, *opcode_kinds;
    const char *opcode_uses; /* likewise, its part in calling by name */

    const struct sw_cpython_published *published; /* optional; ends at position zero */
};
