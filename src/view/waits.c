#include "view/waits.h"

char *sw_wait_describe(const struct sw_dump *dump, const struct sw_dump_process *process,
                       const struct sw_dump_thread *thread)
{
    (void)dump, (void)process, (void)thread;
    return NULL;
}

void sw_wait_write_json(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                        struct sw_output *output)
{
    (void)dump, (void)thread;
    sw_output_text(output, "null");
}
