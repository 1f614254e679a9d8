/* Groups of tasks as a tree of text, and as JSON, whether of a dump or of a recording. */
#pragma once

#include "base/text.h"
#include "profile/filter.h"
#include "profile/task_groups.h"
#include "view/style.h"

struct sw_task_view {
    const struct sw_profile *names; /* has the frames */
    struct sw_filter filter;
    struct sw_style style;
    bool is_average;    /* of a recording */
    double least_tasks; /* a branch with fewer is left out of the text */
};

/* Returns how many groups it left out. */
size_t sw_task_groups_write(const struct sw_task_view *view, const struct sw_task_groups *groups,
                            struct sw_output *output);

/* Each writes a list. Frames are given outermost first, and written innermost first. */
void sw_task_groups_write_json(const struct sw_task_view *view, const struct sw_task_groups *groups,
                               struct sw_output *output);
void sw_task_frames_write_json(const struct sw_profile *names, const uint32_t *frames, size_t count,
                               struct sw_output *output);

double sw_task_groups_total(const struct sw_task_groups *groups);

/* "0.04", "2.5" or "1,200". */
struct sw_number_text sw_text_tasks(double tasks);
