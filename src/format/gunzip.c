/* Undoes gzip as a stream, so that no size in it matters. */
#include "format/decoder.h"

#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

/* A small file must not cost minutes and gigabytes. Profiles shrink some 5 to 50 times. */
enum {
    FREE_SIZE = 256 << 20,
    RATIO_LIMIT = 200,
    FREE_RECORDS = 2000000,
    RECORDS_PER_BYTE = 3,
};

struct gunzip {
    z_stream stream;
    uint64_t made;
};

static bool sniff(struct sw_bytes start)
{
    return start.size >= 2 && memcmp(start.data, "\x1f\x8b", 2) == 0;
}

static void open_gzip(struct sw_input *input)
{
    struct gunzip *gunzip = input->state = SW_NEW(struct gunzip);
    if (inflateInit2(&gunzip->stream, 16 + MAX_WBITS) != Z_OK)
        abort(); /* out of memory */
    input->was_gzip = true;
}

static void stop(struct sw_input *input, const char *fault)
{
    input->ended = true;
    input->fault = fault;
}

/* Zeros after a member are the padding of a tape or a disk block. */
static void end_member(struct sw_input *input, z_stream *stream)
{
    struct sw_bytes next;
    while ((next = sw_input_look(input->source, 2)).size && !next.data[0])
        sw_input_pass(input->source, 1);
    if (!next.size)
        stop(input, NULL);
    else if (next.data[0] == 0x1f)
        inflateReset(stream);
    else
        stop(input, "other bytes follow the gzip data");
}

static uint64_t bytes_of_file(const struct sw_input *input)
{
    while (input->source)
        input = input->source;
    return input->position;
}

bool sw_input_affords(struct sw_input *input, uint64_t records)
{
    if (records <= FREE_RECORDS || !input->was_gzip ||
        records / RECORDS_PER_BYTE <= bytes_of_file(input))
        return true;
    stop(input, "the gzip data holds over 2 million records, and 3 for each of its bytes (gunzip "
                "it first, if you trust it)");
    return false;
}

static size_t decode(struct sw_input *input, uint8_t *room, size_t size)
{
    struct gunzip *gunzip = input->state;
    z_stream *stream = &gunzip->stream;
    struct sw_bytes packed = sw_input_look(input->source, 1);
    stream->next_in = packed.data;
    stream->avail_in = packed.size;
    stream->next_out = room;
    stream->avail_out = size;
    int result = inflate(stream, Z_NO_FLUSH);
    sw_input_pass(input->source, packed.size - stream->avail_in);
    size_t made = size - stream->avail_out;
    gunzip->made += made;

    if (gunzip->made > FREE_SIZE && gunzip->made / RATIO_LIMIT > bytes_of_file(input))
        stop(input, "the gzip data grows over 200 times and past 256 MiB (gunzip it first, if you "
                    "trust it)");
    else if (result == Z_STREAM_END)
        end_member(input, stream);
    else if (result == Z_BUF_ERROR)
        stop(input, "the gzip data is cut off");
    else if (result != Z_OK)
        stop(input, "the gzip data is damaged, perhaps from earlier on");
    return made;
}

static void close_gzip(void *state)
{
    inflateEnd(&((struct gunzip *)state)->stream);
    free(state);
}

const struct sw_decoder sw_gzip_decoder = {sniff, open_gzip, decode, close_gzip};
