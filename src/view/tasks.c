#include "view/tasks.h"

void sw_tasks_write(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                    const struct sw_filter *filter, struct sw_style style, struct sw_output *output)
{
    (void)dump, (void)thread, (void)filter, (void)style, (void)output;
}

void sw_tasks_write_summary(const struct sw_profile *profile, const struct sw_filter *filter,
                            struct sw_style style, struct sw_output *output)
{
    (void)profile, (void)filter, (void)style, (void)output;
}

void sw_tasks_write_json(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                         struct sw_output *output)
{
    (void)dump, (void)thread;
    sw_output_text(output, "[]");
}
