/* Whose files are, when we are root. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct sw_owner {
    uid_t user;
    gid_t group;
};

/* To chown, it means "as it is". */
#define SW_SAME_OWNER ((struct sw_owner){(uid_t)-1, (gid_t)-1})

/* Our own effective ids. */
struct sw_owner sw_owner_of_ours(void);

/* Those of a process or a thread. Returns false, and leaves `owner` as it is, if that has gone. */
bool sw_owner_of_process(pid_t pid, struct sw_owner *owner);

/* Who ran sudo, to whom a private file of root's would be of no use; or SW_SAME_OWNER. */
struct sw_owner sw_owner_behind_sudo(void);

/* Whether we are root, and this is a link or a pipe that is not root's. It could lead us to write
 * over any file, or to wait for ever. Whoever ran sudo is no exception: the target may be theirs.
 */
bool sw_owner_distrusts(const struct stat *status);
