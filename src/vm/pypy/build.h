/* What has to be known of one build of PyPy, all of it derived from the build's own file. */
#pragma once

#include "binary/binary.h"
#include "walk/pypy_frames.h"

struct sw_pypy_build {
    struct sw_binary *binary;
    uint64_t bias;
    char version[32]; /* PyPy's own, and Python's: "7.3.11 (Python 3.9.16)" */
    bool is_python_2;
    struct sw_pypy_layout layout;
    /* Addresses in the process. */
    struct sw_address_range text, bss;
    uint64_t threads;        /* the head of the ring of their blocks */
    uint64_t code_list;      /* holds the address of an array of weak references to all code */
    uint32_t code_list_type; /* of its array */
    uint32_t tid_offset;     /* in a struct pthread */
    uint32_t string_type;
    struct {
        uint32_t name, is_hidden, file, first_line, bytecode;
        uint32_t line_table, globals; /* 0 in a build that has none that we can read */
    } code;
    /* The rest is for the names of threads, and is zero where the build differs. */
    struct {
        uint32_t used, entries, of_object;
    } table;
    struct {
        uint32_t type, value;
    } cell;
    struct {
        uint32_t type, bytes;
    } text_object;
    struct {
        uint32_t type, values, value_count, map;
    } instance;
    struct {
        uint32_t type, unboxed_type, back, name, index;
    } attribute;
};

/* A string has its length and bytes, and an array its length and items, at these offsets. */
enum {
    SW_PYPY_STRING_LENGTH = 16,
    SW_PYPY_STRING_BYTES = 24,
    SW_PYPY_ARRAY_LENGTH = 8,
    SW_PYPY_ARRAY_ITEMS = 16,
};

/* Returns false if no module is PyPy; or with a refusal, if one is but does not fit. */
bool sw_pypy_build_find(struct sw_pypy_build *build, const struct sw_module *modules, size_t count,
                        struct sw_error *refusal);
