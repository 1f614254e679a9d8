/* What the name of an output leads to, and whose the file will be. */
#pragma once

#include "os/owner.h"

enum {
    SW_PRIVATE_MODE = 0600,
};

/* Either a regular file that a rename will replace, or a stream, a pipe or a device. */
struct sw_output_place {
    char *path;         /* past all links */
    int fd;             /* -1 if there is a path */
    mode_t permissions; /* private, unless the file replaces one of our own */
    struct sw_owner owner;
};

/* The descriptor of ours that `path` stands for, or -1. */
int sw_output_place_descriptor(const char *path);

/* Finds out whether `name` can be written, and leaves it as it is. Returns false with errno set:
 * to ENOTUNIQ for what sw_owner_distrusts. The place must be freed either way. */
bool sw_output_place_find(struct sw_output_place *place, const char *name, bool heeds_sudo);
void sw_output_place_free(struct sw_output_place *place);

/* Gives a new file its owner and mode, if its file system has such things. */
void sw_output_place_stamp(const struct sw_output_place *place, int fd, mode_t permissions);
