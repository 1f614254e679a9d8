/* Streams a growing profile to a .weave file, a chunk at a time. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct sw_weave_writer;

/* Writes the file's header. The caller keeps `fd`. Returns NULL on failure. */
struct sw_weave_writer *sw_weave_writer_open(int fd, struct sw_error *error);

/* Appends what the profile has gained since the last call, with renamed threads and the counters,
 * then empties its spans. When its stacks have grown many it forgets those too, so that memory
 * stays level: no stack number may be kept across a call. After a failure the file still opens,
 * with all that earlier calls wrote. */
bool sw_weave_writer_append(struct sw_weave_writer *writer, struct sw_profile *profile,
                            struct sw_error *error);

/* Marks the recording as whole. */
bool sw_weave_writer_finish(struct sw_weave_writer *writer, struct sw_error *error);

void sw_weave_writer_free(struct sw_weave_writer *writer);

/* Writes a finished profile as a whole file. */
bool sw_weave_write(const struct sw_profile *profile, int fd, struct sw_error *error);

/* The same in memory, and in less room. The caller frees it. */
uint8_t *sw_weave_pack(const struct sw_profile *profile, size_t *size);
