/* A file or a pipe, read once from start to end through a window.
 *
 * Readers see the content: gzip is undone, and text in UTF-16 or with a byte-order mark has become
 * plain UTF-8. Whatever goes wrong on the way looks to them like the end, and is kept in `fault`.
 */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"

/* Set `fd`, which stays the caller's, and zero the rest. */
struct sw_input {
    int fd;
    int failure;       /* an errno value */
    const char *fault; /* why the content ended early, as a clause: "the gzip data is cut off" */
    uint64_t position; /* of the next byte of content */
    size_t start;      /* where that is in `buffer` */
    SW_VECTOR(uint8_t) buffer;
    bool begun, ended;
    bool is_text;       /* it had a byte-order mark, or was UTF-16 */
    bool was_gzip;      /* so its checksum comes only after the content */
    bool seems_recoded; /* binary data whose stray bytes have all become U+FFFD */
    /* If the content is not the file itself, the decoder makes it out of `source`. */
    const struct sw_decoder *decoder;
    struct sw_input *source;
    void *state;
};

void sw_input_fill(struct sw_input *input, size_t size);

/* The next bytes, valid until the next look: at least `size`, unless the input ends sooner. Memory
 * grows only as bytes really come, so a size from the file is safe here once it is bounded. */
static inline struct sw_bytes sw_input_look(struct sw_input *input, size_t size)
{
    if (input->buffer.count - input->start < size)
        sw_input_fill(input, size);
    size_t left = input->buffer.count - input->start;
    return (struct sw_bytes){left ? input->buffer.items + input->start : NULL, left};
}

/* Passes bytes that the last look gave. */
static inline void sw_input_pass(struct sw_input *input, size_t size)
{
    input->start += size;
    input->position += size;
}

/* Passes `size` bytes or all that are left, without holding them, and returns how many. */
uint64_t sw_input_skip(struct sw_input *input, uint64_t size);

/* Whether a reader may hold so many records, such as samples and the frames of stacks. Two bytes of
 * content can cost a hundred in memory, so gzip's ratio alone is no bound. If not, the input ends
 * with a fault, and the reader should stop. */
bool sw_input_affords(struct sw_input *input, uint64_t records);

enum sw_line_result {
    SW_LINE_NONE, /* the input has ended */
    SW_LINE_WHOLE,
    SW_LINE_UNENDED,  /* the last one, with no newline: it may be cut off */
    SW_LINE_TOO_LONG, /* nothing was passed */
};

/* Passes a line, and gives it without its LF or CRLF, valid until the next look. */
enum sw_line_result sw_input_line(struct sw_input *input, size_t limit, struct sw_bytes *line);

/* Before anything is passed. Fails, with the cause, if no format could make sense of the input: it
 * is unreadable, empty, packed in some other way than gzip, or binary data that was saved as text.
 */
bool sw_input_check(struct sw_input *input, struct sw_error *error);

/* Says that binary data was saved as text, and how to avoid that. Returns false. */
bool sw_input_fail_recoded(struct sw_error *error);

void sw_input_close(struct sw_input *input);
