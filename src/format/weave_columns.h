/* Many spans in one .weave record, a field at a time, which takes half the room once compressed. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

enum {
    SW_COLUMN_SPANS = 1 << 16 /* the most that the writer puts in a record */
};

enum sw_column {
    SW_COLUMN_THREAD,
    SW_COLUMN_STATE,
    SW_COLUMN_SAMPLES,
    SW_COLUMN_STACK,
    SW_COLUMN_STEP,
    SW_COLUMN_DURATION,
    SW_COLUMN_COUNT,
};

typedef SW_VECTOR(uint8_t) sw_column_bytes;

/* Appends all of a record's body but its count. `ends_ns` is by thread, and goes on from one record
 * to the next. */
void sw_columns_write(const struct sw_span *spans, size_t count, uint64_t *ends_ns,
                      sw_column_bytes *body);

struct sw_columns {
    size_t count;
    struct sw_bytes planes[SW_COLUMN_COUNT];
};

/* Has no spans if the cursor fails. */
struct sw_columns sw_columns_read(struct sw_cursor *record);
uint64_t sw_columns_get(const struct sw_columns *columns, enum sw_column column, size_t span);
