/* The short answer to "where does the time go?": the user's hottest lines, each with what it spends
 * its time in. */
#pragma once

#include "profile/causes.h"

/* Counts the samples that profile/causes.h puts under `line`, and in which the callees lie beneath
 * it, in that order. No sample counts in two paths. */
struct sw_hot_path {
    const struct sw_label *line;
    const struct sw_label *callees[2]; /* either or both may be NULL */
    const struct sw_frame *frame;      /* of the line; NULL if that is a process */
    bool is_rest;                      /* just those of the line's that no other path counts */
    bool is_collector;                 /* the callee is */
    uint64_t samples;
    uint64_t line_samples; /* of all the line's paths, shown or not */
};

struct sw_hot_query {
    struct sw_cause_query causes;
    uint64_t least_samples; /* of a path */
    bool every_line;        /* no limit on their number or share; they come line by line */
    bool whole_lines; /* one path a line, with callees only if most of its samples have them */
};

struct sw_hot_paths {
    SW_VECTOR(struct sw_hot_path) paths; /* hottest first */
    uint64_t samples;        /* what the paths are shares of; for waiting ones, of all samples */
    struct sw_causes causes; /* owns the labels */
};

struct sw_hot_paths sw_hot_paths_find(const struct sw_profile *profile,
                                      const struct sw_filter *filter, struct sw_hot_query query);

/* The whole lines of spans that held the GIL. */
struct sw_hot_paths sw_hot_holds_find(const struct sw_profile *profile,
                                      const struct sw_filter *filter, const sw_spans *holds,
                                      bool every_line);
void sw_hot_paths_free(struct sw_hot_paths *hot);

/* The innermost of its callees, or NULL. */
static inline const struct sw_label *sw_hot_path_work(const struct sw_hot_path *path)
{
    return path->callees[path->callees[1] != NULL];
}

/* A callee's name for a line of text. The caller frees it. */
char *sw_hot_callee_name(const struct sw_label *callee);

/* "job.py:18 query". The caller frees it. */
char *sw_hot_line_name(const struct sw_label *line);
