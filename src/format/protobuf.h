/* The wire format of protocol buffers: numbered fields, each a number or a run of bytes. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

struct sw_field {
    uint64_t number;
    bool has_bytes;
    uint64_t value;
    struct sw_bytes bytes;
};

/* Fails at the end of the message, and at damage, which `message->failed` tells from that. */
bool sw_protobuf_next(struct sw_cursor *message, struct sw_field *field);

typedef SW_VECTOR(uint64_t) sw_numbers;

/* Appends the values of a repeated field, packed or not. Returns false if they are damaged. */
bool sw_protobuf_unpack(const struct sw_field *field, sw_numbers *numbers);

typedef SW_VECTOR(uint8_t) sw_message;

void sw_protobuf_put_varint(sw_message *message, uint64_t value);
void sw_protobuf_put_number(sw_message *message, unsigned field, uint64_t value); /* unless 0 */
void sw_protobuf_put_fixed64(sw_message *message, unsigned field, uint64_t value);
void sw_protobuf_put_bytes(sw_message *message, unsigned field, const void *bytes, size_t size);
void sw_protobuf_put_message(sw_message *message, unsigned field, sw_message *part); /* emptied */
