/* Puts the text of Python lines into a profile, from the files that its frames name.
 *
 * Those names are untrusted. Only regular files are opened, and only with the rights of the user
 * whose process named them. */
#pragma once

#include "capture/naming/source_file.h"
#include "os/owner.h"
#include "profile/profile.h"

#include <sys/types.h>

/* How a process sees files. */
struct sw_file_scope {
    int root_fd; /* borrowed; -1 for our own root */
    struct sw_owner owner;
};

struct sw_source_origin {
    struct sw_file_scope scope;
    char *path;
    bool is_loaded;
    struct sw_source_file file;
};

/* A zeroed one is ready. */
struct sw_source_lines {
    SW_VECTOR(struct sw_source_origin) origins;
    struct sw_map by_file; /* a string of the profile to its origin + 1 */
    size_t loaded_size;
};

/* Says where the frames' `file` is, unless that is known. A relative path starts from `folder`. */
void sw_source_lines_locate(struct sw_source_lines *lines, const struct sw_profile *profile,
                            uint32_t file, struct sw_file_scope scope, const char *folder);

/* Adds nothing if the frame's file was not located, cannot be read, or has visibly changed. */
void sw_source_lines_add(struct sw_source_lines *lines, struct sw_profile *profile,
                         const struct sw_frame *frame);

/* Frees the files' contents; they are read again if more lines are wanted. */
void sw_source_lines_unload(struct sw_source_lines *lines);
void sw_source_lines_free(struct sw_source_lines *lines);

/* Takes the source of another tool's profile from the `.py` files that are here now. */
void sw_source_lines_from_disk(struct sw_profile *profile);
