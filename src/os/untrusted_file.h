/* Opens files whose names a target or a profile chose. To open a FIFO can block, and to open a
 * device or one of the kernel's own files can act, so a file is first pinned, which does neither.
 *
 * A `root_fd` of -1 stands for our own root. Every failure gives -1 and sets errno. */
#pragma once

#include "os/owner.h"

/* An O_PATH descriptor. Links cannot lead out of `root_fd`; `flags` may be O_NOFOLLOW. */
int sw_untrusted_pin(int root_fd, const char *path, int flags);

/* For reading. Anything but a regular file that holds stored bytes is refused as EINVAL. */
int sw_untrusted_open_pinned(int pinned);

/* Both steps. */
int sw_untrusted_open(int root_fd, const char *path);

/* The same, with no rights but those of this user and group. Only root can give its own up. */
int sw_untrusted_open_as(struct sw_owner owner, int root_fd, const char *path);

/* Both steps, and then under our own root. */
int sw_untrusted_open_anywhere(int root_fd, const char *path);
