#include "format/weave_columns.h"

#include "format/weave.h"

static void write_column(const uint64_t *values, size_t count, sw_column_bytes *body)
{
    uint64_t bits = 1;
    for (size_t i = 0; i < count; i++)
        bits |= values[i];
    uint8_t width = (71 - __builtin_clzll(bits)) / 8;
    SW_VECTOR_PUSH(body, width);
    SW_VECTOR_RESERVE(body, body->count + width * count);
    for (int plane = 0; plane < width; plane++)
        for (size_t i = 0; i < count; i++)
            body->items[body->count++] = values[i] >> (8 * plane);
}

void sw_columns_write(const struct sw_span *spans, size_t count, uint64_t *ends_ns,
                      sw_column_bytes *body)
{
    SW_AUTO_FREE uint64_t *values = sw_alloc(SW_COLUMN_COUNT * count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        const struct sw_span *span = &spans[i];
        const uint64_t row[SW_COLUMN_COUNT] = {
            [SW_COLUMN_THREAD] = span->thread,
            [SW_COLUMN_STATE] = span->state,
            [SW_COLUMN_SAMPLES] = span->count,
            [SW_COLUMN_STACK] = span->stack,
            [SW_COLUMN_STEP] = sw_weave_zigzag(span->time_ns - ends_ns[span->thread]),
            [SW_COLUMN_DURATION] = span->duration_ns,
        };
        ends_ns[span->thread] = span->time_ns + span->duration_ns;
        for (size_t column = 0; column < SW_COLUMN_COUNT; column++)
            values[column * count + i] = row[column];
    }
    for (size_t column = 0; column < SW_COLUMN_COUNT; column++)
        write_column(values + column * count, count, body);
}

struct sw_columns sw_columns_read(struct sw_cursor *record)
{
    static const uint8_t widest[SW_COLUMN_COUNT] = {4, 4, 4, 4, 8, 8};
    struct sw_columns columns = {0};
    uint64_t count = sw_cursor_varint(record);
    record->failed |= count > SW_WEAVE_CHUNK_LIMIT;
    for (size_t column = 0; column < SW_COLUMN_COUNT; column++) {
        uint64_t width = sw_cursor_varint(record);
        record->failed |= !width || width > widest[column];
        columns.planes[column] = sw_cursor_take(record, width * count);
    }
    columns.count = record->failed ? 0 : count;
    return columns;
}

uint64_t sw_columns_get(const struct sw_columns *columns, enum sw_column column, size_t span)
{
    struct sw_bytes planes = columns->planes[column];
    uint64_t value = 0;
    for (int shift = 0; span < planes.size; span += columns->count, shift += 8)
        value |= (uint64_t)planes.data[span] << shift;
    return value;
}
