/* Reads a .weave file, which may be cut off, damaged or written by a later release. */
#pragma once

#include "format/reading.h"

/* Fails only if it is no recording that we can read. */
bool sw_weave_read_input(struct sw_reading *reading, struct sw_error *error);

/* The same from a descriptor, which may be a pipe, into an empty profile. */
bool sw_weave_read(int fd, enum sw_detail detail, struct sw_profile *profile,
                   struct sw_error *warning, struct sw_error *error);

/* Reads our own recording while it is being written, from a descriptor that does not block. Spans
 * keep their times, and the caller may remove them. The profile gets no contention. */
struct sw_weave_follower;

enum sw_weave_news {
    SW_WEAVE_NOTHING_YET,
    SW_WEAVE_MORE, /* one chunk has been read */
    SW_WEAVE_OVER,
};

struct sw_weave_follower *sw_weave_follower_open(int fd, struct sw_profile *profile);
enum sw_weave_news sw_weave_follower_read(struct sw_weave_follower *follower);

/* False just after the writer has forgotten its stacks: the caller may then do the same. */
bool sw_weave_follower_needs_stacks(const struct sw_weave_follower *follower);

void sw_weave_follower_free(struct sw_weave_follower *follower);
