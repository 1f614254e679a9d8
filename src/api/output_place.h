/* What the name of an output leads to, and whose the file will be. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    SW_PRIVATE_MODE = 0600,
};

/* Either a regular file that a rename will replace, or a stream, a pipe or a device. */
struct sw_output_place {
    char *path;         /* past all links */
    int fd;             /* -1 if there is a path */
    mode_t permissions; /* private, unless the file replaces one of our own */
    uid_t owner;        /* -1 for ourselves, and so is `group` */
    gid_t group;
};

/* Finds out whether `name` can be written, and leaves it as it is. Returns false with errno set:
 * to ENOTUNIQ if we are root, and it is a link or a pipe that another user put there. The place
 * must be freed either way.
 *
 * A private file of root's is of no use to the person who ran sudo: `heeds_sudo` makes it theirs.
 */
bool sw_output_place_find(struct sw_output_place *place, const char *name, bool heeds_sudo);
void sw_output_place_free(struct sw_output_place *place);

/* Gives a new file its owner and mode, if its file system has such things. */
bool sw_output_place_stamp(const struct sw_output_place *place, int fd, mode_t permissions);
