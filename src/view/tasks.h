/* asyncio tasks, of a dump and of a recording, as text and as JSON. */
#pragma once

#include "profile/dump.h"
#include "view/report.h"

/* Each text is empty if there are no tasks. */
void sw_tasks_write(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                    const struct sw_filter *filter, struct sw_style style,
                    struct sw_output *output);
void sw_tasks_write_summary(const struct sw_profile *profile, const struct sw_filter *filter,
                            struct sw_style style, struct sw_output *output);

/* A list. */
void sw_tasks_write_json(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                         struct sw_output *output);

sw_report_writer sw_report_tasks, sw_report_tasks_json;
