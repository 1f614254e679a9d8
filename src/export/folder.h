/* Makes and lists the private folders in which the agent keeps files. */
#pragma once

#include "os/owner.h"

/* Also those above it. Any that is new is for `owner` alone. Returns false with errno set. */
bool sw_folder_make(const char *path, struct sw_owner owner);

/* For a folder, or a file in it. Some file systems have no owners, so a failure may be ignored. */
bool sw_folder_hand_over(int fd, struct sw_owner owner);

/* Passes over names that begin with a dot. Returns false if the folder cannot be read. */
bool sw_folder_each(int fd, void (*visit)(void *context, const char *name), void *context);
