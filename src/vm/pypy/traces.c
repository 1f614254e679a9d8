#include "vm/pypy/traces.h"

#include "base/clock.h"

#include <string.h>

/* Freeing a trace and compiling another in its place takes a major collection and more. */
#define TRUST_NS (5 * SW_MILLISECOND)
#define SEARCH_EVERY_NS (2 * SW_MILLISECOND)

enum {
    LEVELS = 8,
    STEP_LIMIT = 4096,
    BSS_LIMIT = 16 << 20,
    WORD_LIMIT = 1 << 18,
    CACHE_LIMIT = 1 << 18, /* of stretches and of addresses */
    STRETCH_WORDS = sizeof(struct sw_pypy_stretch) / SW_PYPY_WORD,
};

/* Of a skip list. Only the head has every level; the others' data follows the links they have. */
struct node {
    uint64_t start, data;
    uint64_t next[LEVELS];
};

static bool read_entry(struct sw_reader *reader, uint64_t address, struct node *node,
                       struct sw_pypy_trace_data *data)
{
    if (!address || address % SW_PYPY_WORD ||
        !sw_read(reader, address, node, offsetof(struct node, next)))
        return false;
    uint64_t distance = node->data - address;
    return distance > offsetof(struct node, next) && distance <= sizeof *node &&
           sw_read(reader, node->data, data, sizeof *data) && node->start && data->size &&
           data->word_count % STRETCH_WORDS == 0 && data->word_count <= WORD_LIMIT;
}

static uint64_t find_head(const struct sw_pypy_traces *traces)
{
    struct sw_reader *reader = &traces->memory->reader;
    struct sw_address_range bss = traces->build->bss;
    size_t count = SW_MIN(bss.end - bss.start, BSS_LIMIT) / SW_PYPY_WORD;
    SW_AUTO_FREE uint64_t *words = sw_alloc(count + 1, sizeof *words);
    if (!sw_read(reader, bss.start, words, count * sizeof *words))
        return 0;
    for (size_t i = 0; i + 2 + LEVELS <= count; i++) {
        struct node node;
        struct sw_pypy_trace_data data;
        if (!words[i] && !words[i + 1] && read_entry(reader, words[i + 2], &node, &data))
            return bss.start + i * SW_PYPY_WORD;
    }
    return 0;
}

/* The node of the last trace that starts at or before the address. */
static uint64_t search(const struct sw_pypy_traces *traces, uint64_t address)
{
    struct sw_reader *reader = &traces->memory->reader;
    struct node node;
    uint64_t found = 0;
    if (!sw_read(reader, traces->head, &node, sizeof node))
        return 0;
    for (size_t level = LEVELS, steps = 0; level && steps < STEP_LIMIT; steps++) {
        uint64_t next = node.next[level - 1];
        struct node ahead;
        if (next &&
            sw_read(reader, next, &ahead, offsetof(struct node, next) + level * SW_PYPY_WORD) &&
            ahead.start <= address) {
            node = ahead;
            found = next;
        } else {
            level--;
        }
    }
    return found;
}

static void forget(struct sw_pypy_traces *traces, struct sw_pypy_trace *trace)
{
    sw_map_remove(&traces->by_node, trace->node);
    traces->stretch_count -= trace->count + 1;
    free(trace);
}

/* From the cache, if the node still describes the same trace. */
static struct sw_pypy_trace *trace_of(struct sw_pypy_traces *traces, uint64_t address,
                                      uint64_t now_ns)
{
    struct sw_reader *reader = &traces->memory->reader;
    struct sw_pypy_trace *trace = sw_map_get_pointer(&traces->by_node, address);
    if (trace && now_ns - trace->checked_ns < TRUST_NS)
        return trace;
    struct node node;
    struct sw_pypy_trace_data data;
    bool exists = read_entry(reader, address, &node, &data);
    if (trace && exists && node.start == trace->start &&
        memcmp(&data, &trace->data, sizeof data) == 0) {
        trace->checked_ns = now_ns;
        return trace;
    }
    if (trace)
        forget(traces, trace);
    if (!exists)
        return NULL;
    size_t size = (size_t)data.word_count * SW_PYPY_WORD;
    trace = sw_alloc(sizeof *trace + size, 1);
    *trace =
        (struct sw_pypy_trace){node.start, address, data, now_ns, data.word_count / STRETCH_WORDS};
    if (size && !sw_read(reader, data.words, trace->stretches, size)) {
        free(trace);
        return NULL;
    }
    sw_map_put(&traces->by_node, address, (uintptr_t)trace);
    traces->stretch_count += trace->count + 1;
    return trace;
}

static bool holds(const struct sw_pypy_trace *trace, uint64_t address)
{
    return trace && address - trace->start < trace->data.size;
}

const struct sw_pypy_trace *sw_pypy_trace_at(struct sw_pypy_traces *traces, uint64_t address,
                                             uint64_t now_ns)
{
    if (!address || sw_range_holds(traces->build->text, address))
        return NULL;
    if (!traces->head && now_ns >= traces->next_search_ns) {
        traces->head = find_head(traces);
        traces->next_search_ns = now_ns + SEARCH_EVERY_NS;
    }
    if (!traces->head)
        return NULL;
    if (traces->stretch_count > CACHE_LIMIT || traces->by_address.count > CACHE_LIMIT)
        sw_pypy_traces_free(traces);
    const struct sw_pypy_trace *trace =
        trace_of(traces, sw_map_get(&traces->by_address, address), now_ns);
    if (holds(trace, address))
        return trace;
    trace = trace_of(traces, search(traces, address), now_ns);
    if (!holds(trace, address))
        return NULL;
    sw_map_put(&traces->by_address, address, trace->node);
    return trace;
}

size_t sw_pypy_trace_functions(const struct sw_pypy_trace *trace, uint64_t address,
                               uint64_t ids[SW_PYPY_INLINE_LIMIT])
{
    uint64_t offset = address - trace->start;
    size_t count = 0;
    for (size_t i = 0; i < trace->count && count < SW_PYPY_INLINE_LIMIT;) {
        const struct sw_pypy_stretch *stretch = &trace->stretches[i];
        /* The outermost function's stretch starts only after the trace's prologue. */
        if (stretch->from > offset && i)
            break;
        if (stretch->to > offset && stretch->id)
            ids[count++] = stretch->id;
        uint64_t next = stretch->next / STRETCH_WORDS;
        i = stretch->to > offset || next <= i ? i + 1 : SW_MIN(next, trace->count);
    }
    return count;
}

void sw_pypy_traces_free(struct sw_pypy_traces *traces)
{
    SW_MAP_EACH (entry, &traces->by_node)
        free((void *)(uintptr_t)entry->value);
    sw_map_free(&traces->by_node);
    sw_map_free(&traces->by_address);
    traces->stretch_count = 0;
}
