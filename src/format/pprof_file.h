/* A pprof file in memory, with an index: its parts come in any order, and refer to each other. */
#pragma once

#include "base/map.h"
#include "format/input.h"
#include "format/pprof.h"

/* The numbers in a message, by field; 0 where one is absent. */
struct sw_pprof_numbers {
    uint64_t of[SW_PPROF_MAPPING_FILE + 1];
};

struct sw_pprof_file {
    SW_VECTOR(struct sw_bytes) parts[SW_PPROF_FIELD_COUNT]; /* by field; they lie in the input */
    uint64_t numbers[SW_PPROF_FIELD_COUNT];
    struct sw_map by_id[SW_PPROF_FIELD_COUNT]; /* to index + 1 */
    size_t size;                               /* of all that is sound */
    const char *fault;                         /* what ended that, or NULL */
};

/* Passes nothing of the input, which must not be looked at again while the file is in use. */
struct sw_pprof_file sw_pprof_file_load(struct sw_input *input);
void sw_pprof_file_free(struct sw_pprof_file *file);

struct sw_pprof_numbers sw_pprof_numbers(struct sw_bytes message);
