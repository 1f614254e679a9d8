#include "format/protobuf.h"

#include <string.h>

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5,
};

bool sw_protobuf_next(struct sw_cursor *message, struct sw_field *field)
{
    if (!sw_cursor_left(message))
        return false;
    uint64_t key = sw_cursor_varint(message);
    enum wire_type type = key & 7;
    *field = (struct sw_field){.number = key >> 3, .has_bytes = type == WIRE_BYTES};
    if (type == WIRE_VARINT)
        field->value = sw_cursor_varint(message);
    else if (type == WIRE_BYTES)
        field->bytes = sw_cursor_take(message, sw_cursor_varint(message));
    else if (type == WIRE_64_BITS || type == WIRE_32_BITS)
        field->value = sw_cursor_number(message, type == WIRE_64_BITS ? 8 : 4);
    else
        message->failed = true;
    message->failed |= !field->number;
    return !message->failed;
}

bool sw_protobuf_unpack(const struct sw_field *field, sw_numbers *numbers)
{
    if (!field->has_bytes)
        SW_VECTOR_PUSH(numbers, field->value);
    struct sw_cursor packed = {.bytes = field->bytes};
    while (sw_cursor_left(&packed))
        SW_VECTOR_PUSH(numbers, sw_cursor_varint(&packed));
    return !packed.failed;
}

void sw_protobuf_put_varint(sw_message *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        SW_VECTOR_PUSH(message, (uint8_t)(value | 0x80));
    SW_VECTOR_PUSH(message, (uint8_t)value);
}

void sw_protobuf_put_number(sw_message *message, unsigned field, uint64_t value)
{
    if (!value)
        return;
    sw_protobuf_put_varint(message, field << 3 | WIRE_VARINT);
    sw_protobuf_put_varint(message, value);
}

void sw_protobuf_put_fixed64(sw_message *message, unsigned field, uint64_t value)
{
    sw_protobuf_put_varint(message, field << 3 | WIRE_64_BITS);
    for (int shift = 0; shift < 64; shift += 8)
        SW_VECTOR_PUSH(message, (uint8_t)(value >> shift));
}

void sw_protobuf_put_bytes(sw_message *message, unsigned field, const void *bytes, size_t size)
{
    sw_protobuf_put_varint(message, field << 3 | WIRE_BYTES);
    sw_protobuf_put_varint(message, size);
    SW_VECTOR_RESERVE(message, message->count + size);
    if (size)
        memcpy(message->items + message->count, bytes, size);
    message->count += size;
}

void sw_protobuf_put_message(sw_message *message, unsigned field, sw_message *part)
{
    sw_protobuf_put_bytes(message, field, part->items, part->count);
    part->count = 0;
}
