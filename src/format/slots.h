/* What vmprof's and gperftools' files share: a header of five words, and stacks that are arrays of
 * machine words, or slots, whose meaning is known only at the end of the file. */
#pragma once

#include "base/output.h"
#include "format/reading.h"

#include <string.h>

enum {
    SW_SLOTS_HEADER_WORDS = 5,
    SW_SLOTS_READ_LIMIT = 1 << 20,  /* of one stack */
    SW_SLOTS_WRITE_LIMIT = 1 << 16, /* which is all that vmprof and google-pprof accept */
};

struct sw_slots_header {
    size_t word_size;
    bool big_endian;
    size_t size;        /* in bytes, which may be more than there are */
    uint64_t period_ns; /* 0 if it is not credible */
    uint64_t last_word;
};

bool sw_slots_parse_header(struct sw_bytes start, struct sw_slots_header *header);

/* Of 4 or 8 bytes. */
static inline uint64_t sw_slot_at(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint32_t narrow;
    uint64_t wide;
    if (size == sizeof narrow) {
        memcpy(&narrow, bytes, sizeof narrow);
        return big_endian ? be32toh(narrow) : le32toh(narrow);
    }
    memcpy(&wide, bytes, sizeof wide);
    return big_endian ? be64toh(wide) : le64toh(wide);
}

/* Gives the profile its rate and its one process. */
void sw_slots_begin_profile(struct sw_profile *profile, const struct sw_slots_header *header);

typedef SW_VECTOR(uint64_t) sw_slots;

/* Each different stack, once, as the file has it. Set the first two members and zero the rest.
 * While a file is read, its spans refer to these and not to the profile's stacks. */
struct sw_raw_stacks {
    size_t slot_size;
    bool big_endian;
    SW_VECTOR(uint8_t) bytes;
    SW_VECTOR(size_t) ends;
    struct sw_map by_hash;
    sw_slots decoded;
};

/* Fails once the table is too large for a profile. */
bool sw_raw_stacks_add(struct sw_raw_stacks *stacks, struct sw_bytes stack, uint32_t *index);

/* Innermost first. Valid until the next call. */
const sw_slots *sw_raw_stacks_get(struct sw_raw_stacks *stacks, size_t index);

/* Gives every span the profile's stack that `resolve` makes of its slots. */
void sw_raw_stacks_resolve(struct sw_raw_stacks *stacks, struct sw_reading *reading,
                           uint32_t (*resolve)(void *context, const sw_slots *slots),
                           void *context);

void sw_raw_stacks_free(struct sw_raw_stacks *stacks);

/* The mean time of a sample, so that counts times the period give the right total; 0 if the spans
 * have no durations. */
uint64_t sw_slots_mean_period_us(const struct sw_profile *profile);

/* These write 64-bit little-endian words. */
void sw_output_slot(struct sw_output *output, uint64_t value);
void sw_slots_write_header(struct sw_output *output, uint64_t period_us);
void sw_slots_write_trailer(struct sw_output *output); /* gperftools' */
