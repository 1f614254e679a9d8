/* The JIT's own map from its machine code to the functions that each stretch was compiled from. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "os/memory.h"
#include "vm/pypy/build.h"

enum {
    SW_PYPY_INLINE_LIMIT = 256
};

/* The stretches of a function's inlined calls follow its own. */
struct sw_pypy_stretch {
    uint64_t id, from, to; /* the code's id, and offsets in the trace */
    uint64_t next;         /* the stretch after those, counted in words */
};

struct sw_pypy_trace_data {
    uint32_t size, word_count;
    uint64_t words;
};

/* A loop or a bridge. */
struct sw_pypy_trace {
    uint64_t start, node;
    struct sw_pypy_trace_data data;
    uint64_t checked_ns;
    size_t count;
    struct sw_pypy_stretch stretches[];
};

/* Set the first two members of a zeroed one. */
struct sw_pypy_traces {
    const struct sw_pypy_build *build;
    struct sw_memory *memory;
    uint64_t head; /* of the map, which can be found only once it has an entry */
    uint64_t next_search_ns;
    struct sw_map by_node, by_address; /* to traces, and to their nodes */
    size_t stretch_count;
};

/* Returns NULL for any other address. The trace lasts until the next call. */
const struct sw_pypy_trace *sw_pypy_trace_at(struct sw_pypy_traces *traces, uint64_t address,
                                             uint64_t now_ns);

/* The ids of the functions at an address in the trace, outermost first. Returns how many: none in a
 * loop of PyPy's own, such as a regular expression's. */
size_t sw_pypy_trace_functions(const struct sw_pypy_trace *trace, uint64_t address,
                               uint64_t ids[SW_PYPY_INLINE_LIMIT]);

void sw_pypy_traces_free(struct sw_pypy_traces *traces);
