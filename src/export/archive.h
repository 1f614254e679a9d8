/* The agent's --dir: a private .weave file for each period, of which the oldest make room.
 *
 * A file appears whole or not at all. Files with other names than ours are never touched. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct sw_archive_counts {
    uint64_t written, written_bytes;
    uint64_t removed; /* to stay within the limit */
    uint64_t failed;  /* periods that could not be written */
};

struct sw_archive {
    const char *path;
    uint64_t limit_bytes;
    int fd;
    uint64_t used_bytes; /* on the disk; too high if somebody else has removed files */
    struct sw_archive_counts counts;
};

/* Creates the folder if need be, and keeps other agents out of it. Close it either way. */
bool sw_archive_open(struct sw_archive *archive, const char *path, uint64_t limit_bytes,
                     struct sw_error *error);
bool sw_archive_add(struct sw_archive *archive, const struct sw_profile *profile,
                    struct sw_error *error);
void sw_archive_close(struct sw_archive *archive);
