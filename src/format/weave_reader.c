#include "format/weave_reader.h"

#include "format/weave.h"
#include "format/weave_records.h"
#include "jitlog/join.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static bool read_payload(struct sw_weave_records *reader, struct sw_bytes stored, unsigned encoding,
                         size_t size)
{
    if (encoding == SW_WEAVE_PLAIN)
        return sw_weave_records_read(reader, stored);
    if (encoding != SW_WEAVE_ZLIB)
        return false;
    SW_VECTOR_RESERVE(&reader->inflated, size);
    uLongf got = size;
    int result = uncompress(reader->inflated.items, &got, stored.data, stored.size);
    return result == Z_OK && got == size &&
           sw_weave_records_read(reader, (struct sw_bytes){reader->inflated.items, size});
}

enum outcome {
    READ,
    ENDED,
    CUT_OFF,
    DAMAGED,
    TOO_LARGE,
};

/* Of the chunk that the bytes begin with. `whole_size` is set to as much as is known to be its. */
static enum outcome read_chunk(struct sw_weave_records *reader, struct sw_bytes bytes,
                               size_t *whole_size)
{
    struct sw_cursor cursor = {.bytes = bytes};
    unsigned kind = sw_cursor_number(&cursor, 2);
    unsigned encoding = sw_cursor_number(&cursor, 2);
    size_t stored_size = sw_cursor_number(&cursor, 4);
    size_t size = sw_cursor_number(&cursor, 4);
    uint32_t checksum = sw_cursor_number(&cursor, 4);
    *whole_size = SW_WEAVE_CHUNK_HEADER_SIZE + stored_size;
    if (stored_size > SW_WEAVE_CHUNK_LIMIT || size > SW_WEAVE_CHUNK_LIMIT)
        return DAMAGED;
    struct sw_bytes stored = sw_cursor_take(&cursor, stored_size);
    if (cursor.failed)
        return CUT_OFF;
    if (checksum != sw_weave_checksum(bytes.data, stored.data, stored_size))
        return DAMAGED;
    if (kind == SW_WEAVE_CHUNK_END)
        return ENDED;
    if (sw_weave_records_are_too_many(reader))
        return TOO_LARGE;
    return kind != SW_WEAVE_CHUNK_RECORDS || read_payload(reader, stored, encoding, size) ? READ
                                                                                          : DAMAGED;
}

/* Returns NULL at the file's proper end, or else what is wrong at the input's position. */
static const char *read_chunks(struct sw_weave_records *reader, struct sw_input *input)
{
    static const char *const faults[] = {
        [CUT_OFF] = "cut off", [DAMAGED] = "damaged", [TOO_LARGE] = "too large"};
    for (;;) {
        size_t size;
        enum outcome outcome =
            read_chunk(reader, sw_input_look(input, SW_WEAVE_CHUNK_HEADER_SIZE), &size);
        if (outcome == CUT_OFF)
            outcome = read_chunk(reader, sw_input_look(input, size), &size);
        if (outcome != READ)
            return faults[outcome];
        sw_input_pass(input, size);
    }
}

static bool read_header(struct sw_input *input, struct sw_error *error)
{
    struct sw_bytes header = sw_input_look(input, SW_WEAVE_HEADER_SIZE);
    errno = input->failure;
    if (input->failure)
        return sw_fail_errno(error, "cannot be read");
    if (!header.size)
        return sw_fail(error, "the file is empty");
    if (header.size < SW_WEAVE_HEADER_SIZE ||
        memcmp(header.data, SW_WEAVE_MAGIC, SW_WEAVE_MAGIC_SIZE) != 0)
        return sw_fail(error, "not a recording; make one with `stackweave record -o NAME.weave`");
    struct sw_cursor cursor = {.bytes = header, .position = SW_WEAVE_MAGIC_SIZE};
    uint32_t version = sw_cursor_number(&cursor, 4);
    if (version != SW_WEAVE_VERSION)
        return sw_fail(error, "format version %u, but this stackweave reads %d; upgrade it",
                       version, SW_WEAVE_VERSION);
    sw_input_pass(input, SW_WEAVE_HEADER_SIZE);
    return true;
}

static void describe_fault(struct sw_reading *reading, const char *fault)
{
    const struct sw_profile *profile = reading->profile;
    uint64_t offset = reading->input->position;
    uint64_t unread = sw_input_skip(reading->input, UINT64_MAX);
    SW_AUTO_FREE char *outcome = profile->spans.count
                                     ? sw_format_text("using the %.1f s before that",
                                                      (double)profile->counters.elapsed_ns / 1e9)
                                     : sw_copy_text("no sample comes before that");
    sw_fail(&reading->warning,
            "the recording is %s at byte %" PRIu64 ", with %" PRIu64 " byte%s left unread; %s",
            reading->input->failure ? "unreadable" : fault, offset, unread, unread == 1 ? "" : "s",
            outcome);
    reading->warning.code = unread ? EBADMSG : 0;
}

bool sw_weave_read_input(struct sw_reading *reading, struct sw_error *error)
{
    if (!read_header(reading->input, error))
        return false;
    struct sw_weave_records reader = sw_weave_records_open(reading);
    reader.ledger.contention = &reading->profile->contention;
    const char *fault = read_chunks(&reader, reading->input);
    sw_gil_ledger_close(&reader.ledger);
    if (fault)
        describe_fault(reading, fault);
    sw_weave_records_close(&reader);
    sw_jit_join(reading->profile);
    return true;
}

bool sw_weave_read(int fd, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *warning, struct sw_error *error)
{
    struct sw_input input = {.fd = fd};
    struct sw_reading reading = {&input, NULL, detail, .profile = profile};
    bool read = sw_weave_read_input(&reading, error);
    *warning = reading.warning;
    sw_reading_end(&reading);
    sw_input_close(&input);
    return read;
}

struct sw_weave_follower {
    int fd;
    struct sw_reading reading;
    struct sw_weave_records reader;
    SW_VECTOR(uint8_t) bytes; /* of the header or chunk that is arriving */
    bool has_header;
};

struct sw_weave_follower *sw_weave_follower_open(int fd, struct sw_profile *profile)
{
    struct sw_weave_follower *follower = SW_NEW(struct sw_weave_follower);
    follower->fd = fd;
    follower->reading = (struct sw_reading){.detail = SW_DETAIL_TIMES, .profile = profile};
    follower->reader = sw_weave_records_open(&follower->reading);
    return follower;
}

/* Never past `size`, so that whatever is left keeps the descriptor readable. */
static bool gather(struct sw_weave_follower *follower, size_t size)
{
    SW_VECTOR_RESERVE(&follower->bytes, size);
    for (ssize_t got = 1; got > 0 && follower->bytes.count < size;
         follower->bytes.count += SW_MAX(got, 0))
        got = read(follower->fd, follower->bytes.items + follower->bytes.count,
                   size - follower->bytes.count);
    return follower->bytes.count >= size;
}

enum sw_weave_news sw_weave_follower_read(struct sw_weave_follower *follower)
{
    if (!follower->has_header) {
        if (!gather(follower, SW_WEAVE_HEADER_SIZE))
            return SW_WEAVE_NOTHING_YET;
        follower->has_header = true;
        follower->bytes.count = 0;
    }
    enum outcome outcome = CUT_OFF;
    for (size_t size = SW_WEAVE_CHUNK_HEADER_SIZE; outcome == CUT_OFF;) {
        if (!gather(follower, size))
            return SW_WEAVE_NOTHING_YET;
        struct sw_bytes bytes = {follower->bytes.items, follower->bytes.count};
        outcome = read_chunk(&follower->reader, bytes, &size);
    }
    follower->bytes.count = 0;
    return outcome == READ ? SW_WEAVE_MORE : SW_WEAVE_OVER;
}

bool sw_weave_follower_needs_stacks(const struct sw_weave_follower *follower)
{
    return follower->reader.stacks.count > 1;
}

void sw_weave_follower_free(struct sw_weave_follower *follower)
{
    if (!follower)
        return;
    sw_weave_records_close(&follower->reader);
    sw_reading_end(&follower->reading);
    SW_VECTOR_FREE(&follower->bytes);
    free(follower);
}
