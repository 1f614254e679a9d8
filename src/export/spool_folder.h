/* The private folder in which one agent keeps the requests for one destination. */
#pragma once

#include "base/error.h"

struct sw_spool_folder {
    char *path;
    int fd; /* holds the lock */
};

/* Makes and locks `name` in `parent`, which may be NULL for the usual place. If another agent has
 * it, this takes a sibling; what agents that have ended left in siblings is moved in. */
bool sw_spool_folder_open(struct sw_spool_folder *folder, const char *parent, const char *name,
                          struct sw_error *error);

/* Removes it if it is empty. */
void sw_spool_folder_close(struct sw_spool_folder *folder);
