/* What the target's own file system says about a Python source file. */
#pragma once

#include "capture/naming/source_lines.h"

/* A zeroed one is ready. */
struct sw_sources {
    struct sw_map roots;        /* an open root folder, plus one, for each mount namespace */
    struct sw_map folders;      /* what each was found to hold */
    struct sw_map short_starts; /* by a path: where its short form begins, plus one */
    struct sw_map holders;      /* by a short form: the file that has it */
    struct sw_source_lines lines;
    /* Of the process that was last asked about, and that lived. */
    int root_fd;
    char *working_folder;
};

struct sw_source {
    const char *short_path; /* within the path given: from its top package down, or further up */
    bool is_library;        /* of the standard library or an installed package */
};

/* The process's root folder, or -1 if it has ended. Stays open until the sources are freed. */
int sw_sources_root(struct sw_sources *sources, pid_t pid);

struct sw_source sw_sources_describe(struct sw_sources *sources, pid_t pid, const char *path);

/* Notes where the process has `file`, a string of the profile, so that `lines` can read it. */
void sw_sources_locate(struct sw_sources *sources, pid_t pid, struct sw_owner owner,
                       const struct sw_profile *profile, uint32_t file);

void sw_sources_free(struct sw_sources *sources);
