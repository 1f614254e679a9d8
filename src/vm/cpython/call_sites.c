#include "vm/cpython/call_sites.h"

#include "base/map.h"
#include "vm/cpython/names.h"
#include "vm/cpython/strings.h"

#include <string.h>

enum {
    BYTECODE_LIMIT = 64 * 1024, /* larger code gets no sites, which bounds the time to judge */
    NAME_LIMIT = 128,
};

/* The letters of a layout's `opcode_uses`. */
enum use {
    USE_CALL = 'c',
    USE_RETURN = 'r',
    USE_PREFIX = 'x', /* holds the high bits of the next argument */
    USE_UNKNOWN = '?',
};

/* Instructions that load a name, and how many flags their argument has below the name's index. */
static const struct load {
    char use;
    uint8_t shift;
    bool is_global;
} loads[] = {{'g', 0, true}, {'h', 1, true}, {'a', 0, false}, {'b', 1, false}, {'s', 2, false}};

struct instruction {
    char use;
    uint32_t argument, size, argument_bits;
};

/* Needs three readable bytes. */
static struct instruction decode(const struct sw_cpython_layout *layout, const uint8_t *bytes)
{
    char use = layout->opcode_uses[bytes[0]];
    if (layout->code.first_long_opcode)
        return (struct instruction){use, bytes[1] | bytes[2] << 8,
                                    bytes[0] < layout->code.first_long_opcode ? 1 : 3, 16};
    uint32_t caches = layout->opcode_caches ? layout->opcode_caches[bytes[0]] - '0' : 0;
    return (struct instruction){use, bytes[1], 2 + 2 * caches, 8};
}

/* Leaves each name as its index. */
static void scan(struct sw_call_sites *sites, const struct sw_cpython_layout *layout,
                 struct sw_bytes bytecode, const struct sw_lines *lines)
{
    size_t called = 0; /* the sites beyond these are names that no call has followed yet */
    uint32_t prefix = 0;
    for (uint32_t offset = 0; offset < bytecode.size;) {
        struct instruction instruction = decode(layout, bytecode.data + offset);
        if (instruction.use == USE_UNKNOWN) {
            /* With some of the sites missing, true calls would be taken for false ones. */
            called = 0;
            break;
        }
        uint32_t argument = prefix | instruction.argument;
        prefix = instruction.use == USE_PREFIX ? argument << instruction.argument_bits : 0;
        int line = sw_lines_at(lines, offset);
        if (called < sites->all.count && sites->all.items[called].line != line)
            sites->all.count = called;
        for (size_t i = 0; i < SW_COUNT(loads); i++)
            if (loads[i].use == instruction.use)
                SW_VECTOR_PUSH(&sites->all,
                               {argument >> loads[i].shift, 0, line, -1, loads[i].is_global});
        while (instruction.use == USE_CALL && called < sites->all.count)
            sites->all.items[called++].offset = offset;
        if (instruction.use == USE_RETURN)
            SW_VECTOR_PUSH(&sites->returns, offset);
        offset += instruction.size;
    }
    sites->all.count = called;
}

static bool name_sites(struct sw_call_sites *sites, struct sw_cpython_heap *heap, uint64_t code)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    struct sw_reader *reader = &heap->memory->reader;
    uint64_t tuple = sw_read_word(reader, code + layout->code.names);
    uint64_t count = sw_read_word(reader, tuple + layout->object.length);
    if (!count || count > BYTECODE_LIMIT)
        return false;
    SW_AUTO_FREE sw_word *words = sw_alloc(count, sizeof *words);
    SW_AUTO_FREE struct sw_cpython_string *names = sw_alloc(count, sizeof *names);
    if (!sw_read(reader, tuple + layout->object.items, words, count * sizeof *words))
        return false;
    for (size_t i = 0; i < count; i++)
        names[i] = (struct sw_cpython_string){.address = words[i], .limit = NAME_LIMIT};
    bool ok = sw_cpython_strings_read(heap, names, count);
    SW_VECTOR_EACH (site, &sites->all) {
        ok = ok && site->name < count;
        if (!ok)
            break;
        char text[NAME_LIMIT];
        sw_cpython_string_to_utf8(&names[site->name], text, sizeof text);
        site->name = sw_hash_bytes(text, strlen(text));
    }
    sw_cpython_strings_free(names, count);
    return ok;
}

void sw_call_sites_read(struct sw_call_sites *sites, struct sw_cpython_heap *heap, uint64_t code,
                        const struct sw_lines *lines)
{
    const struct sw_cpython_layout *layout = &heap->runtime->layout;
    struct sw_reader *reader = &heap->memory->reader;
    bool is_inline = layout->code.bytecode;
    uint64_t object = is_inline ? code : sw_read_word(reader, code + layout->code.bytecode_object);
    uint64_t size = sw_read_word(reader, object + layout->object.length) * (is_inline ? 2 : 1);
    if (size > BYTECODE_LIMIT)
        return;
    SW_AUTO_FREE uint8_t *bytecode = sw_alloc(size + 2, 1);
    if (!sw_read(reader, object + (is_inline ? layout->code.bytecode : layout->object.bytes),
                 bytecode, size))
        return;
    scan(sites, layout, (struct sw_bytes){bytecode, size}, lines);
    if (sites->all.count && !name_sites(sites, heap, code))
        sites->all.count = 0;
}

static bool is_over(const struct sw_call_sites *sites, int64_t offset)
{
    SW_VECTOR_EACH (at, &sites->returns)
        if (*at == offset)
            return true;
    return offset < 0;
}

enum sw_call_verdict sw_call_sites_judge(struct sw_call_sites *sites, int64_t offset, int line,
                                         const char *callee, int64_t *better)
{
    callee = sw_name_last_part(callee);
    /* Special methods run without being named, and private ones are named otherwise. */
    if (!strncmp(callee, "__", 2))
        return SW_CALL_PLAUSIBLE;
    uint64_t name = sw_hash_bytes(callee, strlen(callee));
    const struct sw_call_site *best = NULL;
    bool runs_another = false;
    SW_VECTOR_EACH (site, &sites->all) {
        if (site->name != name) {
            runs_another |= site->is_global && site->seen_at == offset;
        } else if (site->line == line && offset >= 0) {
            site->seen_at = (int32_t)offset;
            return SW_CALL_PLAUSIBLE;
        } else if (!best || site->offset <= offset || best->offset > offset) {
            best = site;
        }
    }
    if (!best)
        return runs_another && offset >= 0 ? SW_CALL_STRANGER : SW_CALL_PLAUSIBLE;
    *better = best->offset;
    return is_over(sites, offset) ? SW_CALL_OVER : SW_CALL_ELSEWHERE;
}

void sw_call_sites_free(struct sw_call_sites *sites)
{
    SW_VECTOR_FREE(&sites->all);
    SW_VECTOR_FREE(&sites->returns);
}
