/* A layer between a file and its content, for format/input.c. */
#pragma once

#include "format/input.h"

enum {
    SW_DECODER_SNIFF_SIZE = 8
};

struct sw_decoder {
    /* It gets SW_DECODER_SNIFF_SIZE bytes, or all that there are. */
    bool (*sniff)(struct sw_bytes start);
    /* Sets `state` and the flags, once `source` is in place. */
    void (*open)(struct sw_input *input);
    /* Returns how many bytes it made, which may be none. At the end it sets `ended`, and `fault` if
     * that is early. */
    size_t (*decode)(struct sw_input *input, uint8_t *room, size_t size);
    void (*close)(void *state);
};

/* From here on, the content is what the decoder makes of it. */
void sw_input_decode_rest(struct sw_input *input, const struct sw_decoder *decoder);

extern const struct sw_decoder sw_gzip_decoder, sw_utf16_decoder;
