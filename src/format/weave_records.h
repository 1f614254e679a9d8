/* Adds the records of a .weave file's chunks to a profile. */
#pragma once

#include "base/cursor.h"
#include "format/weave_reader.h"
#include "profile/gil_ledger.h"

struct sw_weave_numbers {
    uint32_t *items;
    size_t count, capacity;
};

struct sw_weave_records {
    struct sw_reading *reading;
    struct sw_profile *profile;
    SW_VECTOR(uint8_t) inflated;                     /* room for the current chunk */
    struct sw_weave_numbers strings, frames, stacks; /* from the file's numbers to the profile's */
    uint64_t previous_time_ns;
    uint32_t jit_spot;              /* for the next frame */
    SW_VECTOR(uint64_t) ends_ns[2]; /* of columns of spans and of tasks, by thread */
    struct sw_gil_ledger ledger;
};

struct sw_weave_records sw_weave_records_open(struct sw_reading *reading);

/* Those of one chunk. Returns false at a damaged one, having kept what came before it. */
bool sw_weave_records_read(struct sw_weave_records *reader, struct sw_bytes bytes);

bool sw_weave_records_are_too_many(const struct sw_weave_records *reader);
void sw_weave_records_close(struct sw_weave_records *reader);
