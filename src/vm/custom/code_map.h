/* What a program has said of its machine code, in a perf map or through stackweave/vm.h: names for
 * what it has generated, and which is to be hidden. It may do so beside any VM. */
#pragma once

#include "base/vector.h"
#include "vm/custom/code_names.h"
#include "vm/custom/perf_map.h"

/* Set `memory` in a zeroed one. */
struct sw_code_map {
    struct sw_memory *memory;
    uint64_t sign; /* see registration.h; set by whoever finds it */
    struct sw_code_names names;
    struct sw_code_names hidden_ranges;
    struct sw_map hidden_functions;
    struct sw_perf_map perf_map;
    uint64_t newest_entry; /* of the registry's that have been read */
    struct sw_reader reader;
    uint64_t read_ns, registry_read_ns, next_search_ns;
};

/* Reads what is new, once for each `now_ns`. Returns whether any code has a name. */
bool sw_code_map_refresh(struct sw_code_map *map, uint64_t now_ns);

/* For code that no file describes. NULL if it has no name. */
struct sw_named_code *sw_code_map_find(struct sw_code_map *map, uint64_t address, uint64_t now_ns);

/* Reads the process, but the start of this code only once. It lasts until the next call. */
struct sw_reader *sw_code_map_reader(struct sw_code_map *map, struct sw_named_code *code);

/* `function_start` may be 0. */
bool sw_code_map_hides(struct sw_code_map *map, uint64_t address, uint64_t function_start,
                       uint64_t now_ns);

/* Leaves it empty and usable. */
void sw_code_map_free(struct sw_code_map *map);
