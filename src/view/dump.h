/* A dump, as text and as JSON. */
#pragma once

#include "findings/findings.h"
#include "profile/dump.h"
#include "view/style.h"

struct sw_dump_view {
    const struct sw_dump *dump;
    const struct sw_findings *findings;
    struct sw_filter filter;
    bool variables, tasks; /* were asked for */
};

/* Without C frames, a thread that the VM does not know is left out unless it is in trouble. */
static inline bool sw_dump_view_shows(const struct sw_dump_view *view,
                                      const struct sw_dump_thread *thread)
{
    return !view->filter.no_native || thread->id || thread->signal.number;
}

void sw_dump_write(const struct sw_dump_view *view, struct sw_style style,
                   struct sw_output *output);
void sw_dump_write_json(const struct sw_dump_view *view, struct sw_output *output);
