/* A file that gets its name only once it is whole. Every failure leaves errno set. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* `name`, in the folder that holds `path`. The caller frees it. */
char *sw_path_beside(const char *path, const char *name);

/* $TMPDIR, or else /tmp. */
const char *sw_temporary_folder(void);

/* A private file in the folder of `path` that vanishes with us, however we end, unless it has been
 * linked. Returns -1 on a file system that has no such files. */
int sw_unnamed_create(const char *path);
bool sw_unnamed_link(int fd, const char *path);

/* A zeroed draft is none: publishing and closing it do nothing. */
struct sw_draft {
    const char *path; /* that it is to replace */
    int fd;
    char *temporary;    /* its name until then, if it has one */
    bool holds_signals; /* from when it gets that name, or they would leave it behind */
    sigset_t earlier_mask;
};

bool sw_draft_open(struct sw_draft *draft, const char *path);

/* Puts both in their places, or neither. */
bool sw_draft_publish(struct sw_draft *draft, struct sw_draft *side);

/* Discards it unless it was published. Close a side file's first. */
void sw_draft_close(struct sw_draft *draft);
