#include "format/pprof_file.h"

#include "format/protobuf.h"

enum {
    SIZE_LIMIT = INT32_MAX /* of any protocol buffer */
};

struct sw_pprof_numbers sw_pprof_numbers(struct sw_bytes message)
{
    struct sw_pprof_numbers numbers = {0};
    struct sw_cursor cursor = {.bytes = message};
    for (struct sw_field field; sw_protobuf_next(&cursor, &field);)
        if (field.number < SW_COUNT(numbers.of))
            numbers.of[field.number] = field.value;
    return numbers;
}

static bool is_message(uint64_t number)
{
    return number <= SW_PPROF_FUNCTION || number == SW_PPROF_PERIOD_TYPE;
}

/* A later version may add fields, so only a sniff asks that all be known. */
static bool is_sound(const struct sw_field *field, bool must_be_known)
{
    if (field->number >= SW_PPROF_FIELD_COUNT)
        return !must_be_known;
    if (!is_message(field->number))
        return field->number == SW_PPROF_COMMENT ||
               field->has_bytes == (field->number == SW_PPROF_STRING);
    bool is_type = field->number == SW_PPROF_SAMPLE_TYPE || field->number == SW_PPROF_PERIOD_TYPE;
    struct sw_cursor cursor = {.bytes = field->bytes};
    for (struct sw_field inner; sw_protobuf_next(&cursor, &inner);)
        if (must_be_known && (inner.number >= SW_PPROF_FIELD_COUNT || (is_type && inner.has_bytes)))
            return false;
    return field->has_bytes && !cursor.failed;
}

/* The format has no mark. Text can pass for a few of its fields, but not for a message. */
bool sw_pprof_sniff(struct sw_bytes start)
{
    enum {
        ENOUGH = 8
    };
    struct sw_cursor cursor = {.bytes = start};
    size_t count = 0;
    bool has_message = false;
    for (struct sw_field field; sw_protobuf_next(&cursor, &field); count++) {
        if (!is_sound(&field, true))
            return has_message && count >= ENOUGH;
        if (field.number == SW_PPROF_STRING)
            has_message |= !count && !field.bytes.size;
        else if (is_message(field.number))
            has_message |= field.bytes.size && field.bytes.data[0] < ' ';
    }
    return has_message && count > 1;
}

static void index_field(struct sw_pprof_file *file, const struct sw_field *field)
{
    if (field->number >= SW_PPROF_FIELD_COUNT)
        return;
    file->numbers[field->number] = field->value;
    if (field->has_bytes)
        SW_VECTOR_PUSH(&file->parts[field->number], field->bytes);
    if (field->number >= SW_PPROF_MAPPING && field->number <= SW_PPROF_FUNCTION)
        sw_map_put(&file->by_id[field->number], sw_pprof_numbers(field->bytes).of[SW_PPROF_ID],
                   file->parts[field->number].count);
}

/* Whether the field at the start of `rest` was only too long for it. */
static bool is_cut(struct sw_bytes rest)
{
    uint8_t number = rest.data[0] >> 3, type = rest.data[0] & 7;
    return number && number < SW_PPROF_FIELD_COUNT && (type == 0 || type == 2);
}

struct sw_pprof_file sw_pprof_file_load(struct sw_input *input)
{
    struct sw_pprof_file file = {0};
    struct sw_cursor cursor = {.bytes = sw_input_look(input, SIZE_LIMIT)};
    struct sw_field field;
    for (uint64_t count = 0; sw_input_affords(input, count) && sw_protobuf_next(&cursor, &field) &&
                             is_sound(&field, false);
         count++) {
        index_field(&file, &field);
        file.size = cursor.position;
    }
    struct sw_bytes rest = {cursor.bytes.data + file.size, cursor.bytes.size - file.size};
    if (cursor.bytes.size >= SIZE_LIMIT)
        file.fault = "over the format's limit of 2 GB";
    else if (rest.size)
        file.fault = cursor.failed && is_cut(rest) ? "cut off" : "damaged";
    return file;
}

void sw_pprof_file_free(struct sw_pprof_file *file)
{
    for (size_t i = 0; i < SW_PPROF_FIELD_COUNT; i++) {
        SW_VECTOR_FREE(&file->parts[i]);
        sw_map_free(&file->by_id[i]);
    }
}
