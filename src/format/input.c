#include "format/input.h"

#include "format/decoder.h"
#include "format/scan.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

enum {
    READ_SIZE = 128 << 10,
    CHECKED_SIZE = 4096,
};

/* From the outside in. A file that was gzipped already often gets it again on its way. */
static const struct sw_decoder *const decoders[] = {&sw_gzip_decoder, &sw_gzip_decoder,
                                                    &sw_utf16_decoder};

static size_t read_file(struct sw_input *input, uint8_t *room, size_t size)
{
    ssize_t got = read(input->fd, room, size);
    if (got > 0)
        return got;
    if (got < 0 && errno == EAGAIN) /* whoever shares our standard input made it nonblocking */
        poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
    else if (!got || errno != EINTR)
        input->ended = true, input->failure = got ? errno : 0;
    return 0;
}

static void end(struct sw_input *input)
{
    /* With no spare room, a sanitizer sees a reader that runs past the end. */
    input->buffer.items = sw_resize(input->buffer.items, input->buffer.count, 1);
    input->buffer.capacity = input->buffer.count;
    const struct sw_input *source = input->source;
    if (source && (source->failure || source->fault)) {
        input->failure = source->failure;
        input->fault = source->fault;
    }
}

static void fill(struct sw_input *input, size_t size)
{
    if (input->ended)
        return;
    input->buffer.count -= input->start;
    if (input->start)
        memmove(input->buffer.items, input->buffer.items + input->start, input->buffer.count);
    input->start = 0;
    while (input->buffer.count < size && !input->ended) {
        SW_VECTOR_RESERVE(&input->buffer, input->buffer.count + READ_SIZE);
        uint8_t *room = input->buffer.items + input->buffer.count;
        input->buffer.count +=
            (input->decoder ? input->decoder->decode : read_file)(input, room, READ_SIZE);
    }
    if (input->ended)
        end(input);
}

static struct sw_bytes first_bytes(struct sw_input *input, size_t size)
{
    fill(input, size);
    return (struct sw_bytes){input->buffer.items + input->start,
                             SW_MIN(input->buffer.count - input->start, size)};
}

void sw_input_decode_rest(struct sw_input *input, const struct sw_decoder *decoder)
{
    struct sw_input *source = SW_NEW(struct sw_input);
    *source = *input;
    *input = (struct sw_input){.fd = -1,
                               .begun = true,
                               .was_gzip = source->was_gzip,
                               .decoder = decoder,
                               .source = source};
    decoder->open(input);
}

static void begin(struct sw_input *input)
{
    input->begun = true;
    for (size_t i = 0; i < SW_COUNT(decoders); i++)
        if (decoders[i]->sniff(first_bytes(input, SW_DECODER_SNIFF_SIZE)))
            sw_input_decode_rest(input, decoders[i]);
    if (sw_scan_starts(first_bytes(input, strlen(UTF8_MARK)), UTF8_MARK)) {
        input->start += strlen(UTF8_MARK);
        input->is_text = true;
    }
}

void sw_input_fill(struct sw_input *input, size_t size)
{
    if (!input->begun)
        begin(input);
    fill(input, size);
}

uint64_t sw_input_skip(struct sw_input *input, uint64_t size)
{
    uint64_t done = 0;
    for (size_t held; done < size && (held = sw_input_look(input, 1).size);) {
        size_t part = SW_MIN(held, size - done);
        sw_input_pass(input, part);
        done += part;
    }
    return done;
}

enum sw_line_result sw_input_line(struct sw_input *input, size_t limit, struct sw_bytes *line)
{
    const uint8_t *newline = NULL;
    for (size_t searched = 0; !newline && searched <= limit; searched = line->size) {
        *line = sw_input_look(input, searched + 1);
        if (line->size == searched)
            break;
        newline = memchr(line->data + searched, '\n', line->size - searched);
    }
    if (!line->size)
        return SW_LINE_NONE;
    if (newline)
        line->size = newline - line->data;
    if (line->size > limit)
        return SW_LINE_TOO_LONG;
    sw_input_pass(input, line->size + (newline != NULL));
    while (line->size && line->data[line->size - 1] == '\r')
        line->size--;
    return newline ? SW_LINE_WHOLE : SW_LINE_UNENDED;
}

bool sw_input_fail_recoded(struct sw_error *error)
{
    return sw_fail(error, "binary data that was saved as text, as by PowerShell's `>`, which "
                          "cannot be undone; write it again with -o FILE, or copy it as binary");
}

/* The first byte of a recording and the second of gzip are not ASCII, so any recoding changes them.
 */
static bool has_recoded_magic(struct sw_bytes start)
{
    for (size_t size = 1; size <= 3 && size + 2 < start.size; size++) {
        struct sw_bytes rest = {start.data + size, start.size - size};
        bool was_changed = start.data[0] == '?' || start.data[0] >= 0xc0;
        if (was_changed && (sw_scan_starts(rest, "WEAVE\r") || sw_scan_starts(rest, "WEAVE\n")))
            return true;
        if (start.data[0] == 0x1f && start.data[size + 1] == 8)
            return true;
    }
    return sw_scan_starts(start, "\x89WEAVE\n") || sw_scan_starts(start, "\x89WEAVE\r\r");
}

/* Real binary data soon has a byte that UTF-8 could not have there. */
static bool could_be_utf8(struct sw_bytes bytes)
{
    int awaited = 0;
    for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size; at++) {
        bool continues = (*at & 0xc0) == 0x80;
        if (continues != (awaited > 0))
            return false;
        awaited = continues ? awaited - 1 : (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
    }
    return true;
}

static const char *other_packing(struct sw_bytes start)
{
    static const char *const packings[][2] = {
        {"\x28\xb5\x2f\xfd", "zstd"}, {"\xfd\x37zXZ", "xz"}, {"BZh91AY", "bzip2"},
        {"\x04\x22\x4d\x18", "lz4"},  {"PK\3\4", "zip"},
    };
    for (size_t i = 0; i < SW_COUNT(packings); i++)
        if (sw_scan_starts(start, packings[i][0]))
            return packings[i][1];
    return NULL;
}

bool sw_input_check(struct sw_input *input, struct sw_error *error)
{
    struct sw_bytes start = sw_input_look(input, CHECKED_SIZE);
    start.size = SW_MIN(start.size, CHECKED_SIZE);
    errno = input->failure;
    if (!start.size && input->failure)
        return sw_fail_errno(error, "cannot be read");
    if (!start.size)
        return sw_fail(error, "%s", input->fault ? input->fault : "the file is empty");
    if (other_packing(start))
        return sw_fail(error, "packed with %s, and only gzip is understood; unpack it first",
                       other_packing(start));
    bool is_binary = memchr(start.data, 0, start.size);
    input->seems_recoded =
        is_binary && could_be_utf8(start) &&
        memmem(start.data, start.size, UTF8_REPLACEMENT, strlen(UTF8_REPLACEMENT));
    return !((is_binary && input->is_text) || has_recoded_magic(start)) ||
           sw_input_fail_recoded(error);
}

static void close_layer(struct sw_input *layer)
{
    if (layer->decoder)
        layer->decoder->close(layer->state);
    SW_VECTOR_FREE(&layer->buffer);
}

void sw_input_close(struct sw_input *input)
{
    close_layer(input);
    for (struct sw_input *layer = input->source, *next; layer; layer = next) {
        next = layer->source;
        close_layer(layer);
        free(layer);
    }
    *input = (struct sw_input){.fd = -1, .begun = true, .ended = true};
}
