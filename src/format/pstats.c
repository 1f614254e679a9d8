/* What Python's `pstats` loads: a marshalled dict from (file, first line, name) to (calls, calls,
 * own seconds, seconds in all, callers), where `callers` has the same four figures for each caller.
 * A sampler sees no calls, so samples stand in for them. */
#include "format/export.h"
#include "format/format.h"
#include "profile/amount.h"

#include <string.h>

/* A function, or its calls from one caller. */
struct entry {
    struct sw_amount self, total;
    uint32_t frame; /* of the function, or of the caller */
    uint32_t depth; /* how often it is on the stack that is being visited */
    uint32_t next;  /* a function's first call, or a call's next; + 1 */
    bool is_function;
};

/* By stack. */
struct node {
    struct sw_amount self, total;
    uint32_t first_child, next_sibling;
    uint32_t function, call; /* entries, + 1 */
};

struct writer {
    struct sw_export export;
    struct node *nodes;
    SW_VECTOR(struct entry) entries;
    struct sw_strings keys;
    struct sw_map functions, calls;
};

/* "~" is the file of whatever has none. */
static const char *file_of(const struct sw_export *export, const struct sw_frame *frame)
{
    if (frame->file)
        return export->texts[frame->file];
    return frame->library ? export->texts[frame->library] : "~";
}

static uint32_t function_of(struct writer *writer, uint32_t index)
{
    const struct sw_export *export = &writer->export;
    const struct sw_frame *frame = &export->profile->frames.items[index];
    SW_AUTO_FREE char *text = sw_format_text("%s\n%d\n%s", file_of(export, frame),
                                             frame->first_line, export->texts[frame->name]);
    uint32_t key = sw_strings_add(&writer->keys, text);
    if (!sw_map_get(&writer->functions, key)) {
        SW_VECTOR_PUSH(&writer->entries, (struct entry){.frame = index, .is_function = true});
        sw_map_put(&writer->functions, key, writer->entries.count);
    }
    return sw_map_get(&writer->functions, key);
}

static uint32_t call_of(struct writer *writer, uint32_t caller, uint32_t function)
{
    uint64_t key = (uint64_t)caller << 32 | function;
    if (!sw_map_get(&writer->calls, key)) {
        SW_VECTOR_PUSH(&writer->entries,
                       (struct entry){.frame = writer->entries.items[caller - 1].frame,
                                      .next = writer->entries.items[function - 1].next});
        writer->entries.items[function - 1].next = writer->entries.count;
        sw_map_put(&writer->calls, key, writer->entries.count);
    }
    return sw_map_get(&writer->calls, key);
}

static void build_nodes(struct writer *writer)
{
    const struct sw_profile *profile = writer->export.profile;
    struct node *nodes = writer->nodes;
    SW_AUTO_FREE uint32_t *functions = sw_alloc(profile->frames.count, sizeof *functions);
    SW_VECTOR_RESERVE(&writer->entries, profile->frames.count + 1);
    for (size_t i = 0; i < profile->frames.count; i++)
        functions[i] = function_of(writer, i);
    SW_VECTOR_EACH (span, &profile->spans)
        sw_amount_add(
            &nodes[span->stack].self,
            (struct sw_amount){sw_export_duration_ns(&writer->export, span), span->count});
    for (size_t i = profile->stacks.count; i; i--) {
        struct sw_stack stack = profile->stacks.items[i - 1];
        sw_amount_add(&nodes[i].total, nodes[i].self);
        sw_amount_add(&nodes[stack.caller].total, nodes[i].total);
        nodes[i].next_sibling = nodes[stack.caller].first_child;
        nodes[stack.caller].first_child = i;
        nodes[i].function = functions[stack.frame];
        if (stack.caller)
            nodes[i].call =
                call_of(writer, functions[profile->stacks.items[stack.caller - 1].frame],
                        nodes[i].function);
    }
}

/* Only the outermost of a recursion counts towards the total. */
static void visit(struct writer *writer, const struct node *node, bool entering)
{
    const uint32_t numbers[] = {node->function, node->call};
    for (size_t i = 0; i < SW_COUNT(numbers) && numbers[i]; i++) {
        struct entry *entry = &writer->entries.items[numbers[i] - 1];
        if (!entering) {
            entry->depth--;
            continue;
        }
        sw_amount_add(&entry->self, node->self);
        if (!entry->depth++)
            sw_amount_add(&entry->total, node->total);
    }
}

static void add_up(struct writer *writer)
{
    const struct node *nodes = writer->nodes;
    bool entering = true;
    for (uint32_t at = nodes[0].first_child; at;) {
        visit(writer, &nodes[at], entering);
        uint32_t next = entering ? nodes[at].first_child : nodes[at].next_sibling;
        if (!next && !entering)
            at = writer->export.profile->stacks.items[at - 1].caller;
        else if (next)
            at = next;
        entering = next;
    }
}

/* A type's letter and `size` bytes, the lowest first. */
static void put(struct sw_output *output, char type, uint64_t value, size_t size)
{
    uint8_t bytes[1 + sizeof value] = {type};
    for (size_t i = 0; i < size; i++)
        bytes[1 + i] = value >> (8 * i);
    sw_output_bytes(output, bytes, 1 + size);
}

static void put_integer(struct sw_output *output, uint64_t value)
{
    enum {
        DIGIT_BITS = 15
    };
    if (value <= INT32_MAX) {
        put(output, 'i', value, 4);
        return;
    }
    put(output, 'l', (63 - __builtin_clzll(value)) / DIGIT_BITS + 1, 4);
    for (; value; value >>= DIGIT_BITS)
        sw_output_bytes(output, (uint8_t[]){value & 0xff, value >> 8 & 0x7f}, 2);
}

static void put_seconds(struct sw_output *output, uint64_t ns)
{
    double seconds = (double)ns / 1e9;
    uint64_t bits;
    memcpy(&bits, &seconds, sizeof bits);
    put(output, 'g', bits, sizeof bits);
}

static void put_text(struct sw_output *output, const char *text)
{
    put(output, 'u', strlen(text), 4);
    sw_output_text(output, text);
}

/* The key, and the start of its value. */
static void put_entry(const struct sw_export *export, const struct entry *entry)
{
    const struct sw_frame *frame = &export->profile->frames.items[entry->frame];
    struct sw_output *output = export->output;
    put(output, '(', 3, 4);
    put_text(output, file_of(export, frame));
    put_integer(output, frame->first_line);
    put_text(output, export->texts[frame->name]);
    put(output, '(', entry->is_function ? 5 : 4, 4);
    put_integer(output, entry->total.samples);
    put_integer(output, entry->total.samples);
    put_seconds(output, entry->self.ns);
    put_seconds(output, entry->total.ns);
}

static void write_pstats(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output)
{
    (void)filter;
    SW_AUTO_FREE struct node *nodes = sw_alloc(profile->stacks.count + 1, sizeof *nodes);
    struct writer writer = {sw_export_start(profile, output), .nodes = nodes};
    build_nodes(&writer);
    add_up(&writer);
    sw_output_text(output, "{");
    SW_VECTOR_EACH (function, &writer.entries) {
        if (!function->is_function)
            continue;
        put_entry(&writer.export, function);
        sw_output_text(output, "{");
        for (uint32_t call = function->next; call; call = writer.entries.items[call - 1].next)
            put_entry(&writer.export, &writer.entries.items[call - 1]);
        sw_output_text(output, "0");
    }
    sw_output_text(output, "0");
    SW_VECTOR_FREE(&writer.entries);
    sw_strings_free(&writer.keys);
    sw_map_free(&writer.functions);
    sw_map_free(&writer.calls);
    sw_export_end(&writer.export);
}

const struct sw_format sw_pstats_format = {
    .name = "pstats",
    .extensions = {"pstats"},
    .description = "for Python's pstats, in the shape of cProfile's files",
    .write = write_pstats,
    .wants_reduced = true,
    .is_binary = true,
    .needs_seconds = true,
};
