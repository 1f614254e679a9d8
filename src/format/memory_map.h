/* The text that ends a gperftools file, and the oldest of vmprof's: what was mapped where. */
#pragma once

#include "base/string_table.h"
#include "format/input.h"

struct sw_map_range {
    uint64_t start, end, file_offset;
    uint32_t path; /* in `paths`; 0 for anonymous memory */
};

/* Only what is executable. A zeroed map is empty. */
struct sw_memory_map {
    SW_VECTOR(struct sw_map_range) ranges; /* by start */
    struct sw_strings paths;
};

/* Reads to the end, and skips lines that it does not understand. Returns NULL, or what is wrong at
 * the input's position, for sw_reading_stop. */
const char *sw_memory_map_read(struct sw_memory_map *map, struct sw_input *input);

const struct sw_map_range *sw_memory_map_find(const struct sw_memory_map *map, uint64_t address);

void sw_memory_map_free(struct sw_memory_map *map);
