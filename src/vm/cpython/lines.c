#include "vm/cpython/lines.h"

enum {
    RANGE_WITHOUT_LINE = -128,
    LOCATION_START = 0x80,
    LOCATION_ONE_LINE = 10, /* and the next two kinds, which step by one and by two lines */
    LOCATION_NO_COLUMNS = 13,
    LOCATION_LONG = 14,
    LOCATION_NONE = 15,
};

/* Lines are summed without a sign, so that a damaged table wraps instead of overflowing. */
static void add_run(struct sw_lines *lines, uint32_t start, uint32_t line)
{
    struct sw_line_run run = {start, SW_MAX((int32_t)line, 0)};
    size_t count = lines->runs.count;
    if (count && lines->runs.items[count - 1].start == start)
        lines->runs.items[count - 1] = run;
    else if (!count || lines->runs.items[count - 1].line != run.line)
        SW_VECTOR_PUSH(&lines->runs, run);
}

static void decode_steps(struct sw_lines *lines, struct sw_bytes table, uint32_t line,
                         bool is_signed)
{
    uint32_t offset = 0;
    add_run(lines, offset, line);
    for (size_t at = 0; at + 1 < table.size; at += 2) {
        offset += table.data[at];
        line += is_signed ? (uint32_t)(int8_t)table.data[at + 1] : table.data[at + 1];
        add_run(lines, offset, line);
    }
}

static void decode_ranges(struct sw_lines *lines, struct sw_bytes table, uint32_t line)
{
    uint32_t offset = 0;
    for (size_t at = 0; at + 1 < table.size; at += 2) {
        int8_t step = (int8_t)table.data[at + 1];
        line += step == RANGE_WITHOUT_LINE ? 0 : (uint32_t)step;
        add_run(lines, offset, step == RANGE_WITHOUT_LINE ? 0 : line);
        offset += table.data[at];
    }
    add_run(lines, offset, 0);
}

/* Six bits a byte, the lowest first, and the sign in the lowest bit of all. */
static uint32_t signed_varint(struct sw_bytes table, size_t at)
{
    uint32_t value = 0;
    for (int shift = 0; at < table.size && shift < 32; shift += 6) {
        value |= (uint32_t)(table.data[at] & 0x3f) << shift;
        if (!(table.data[at++] & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

static void decode_locations(struct sw_lines *lines, struct sw_bytes table, uint32_t line)
{
    uint32_t offset = 0;
    for (size_t at = 0; at < table.size; at++) {
        if (!(table.data[at] & LOCATION_START))
            continue;
        unsigned kind = table.data[at] >> 3 & 0xf;
        if (kind == LOCATION_NO_COLUMNS || kind == LOCATION_LONG)
            line += signed_varint(table, at + 1);
        else if (kind >= LOCATION_ONE_LINE && kind < LOCATION_NO_COLUMNS)
            line += kind - LOCATION_ONE_LINE;
        add_run(lines, offset, kind == LOCATION_NONE ? 0 : line);
        offset += 2 * ((table.data[at] & 7) + 1);
    }
    add_run(lines, offset, 0);
}

void sw_lines_decode(struct sw_lines *lines, enum sw_line_encoding encoding, struct sw_bytes table,
                     int first_line)
{
    if (encoding == SW_LINES_LOCATIONS)
        decode_locations(lines, table, (uint32_t)first_line);
    else if (encoding == SW_LINES_RANGES)
        decode_ranges(lines, table, (uint32_t)first_line);
    else
        decode_steps(lines, table, (uint32_t)first_line, encoding == SW_LINES_SIGNED_STEPS);
}

int sw_lines_at(const struct sw_lines *lines, uint32_t offset)
{
    size_t low = 0;
    for (size_t high = lines->runs.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (lines->runs.items[middle].start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? lines->runs.items[low - 1].line : 0;
}

void sw_lines_free(struct sw_lines *lines)
{
    SW_VECTOR_FREE(&lines->runs);
}
