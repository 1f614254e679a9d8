/* What a thread of a dump waits for, as text and as JSON. */
#pragma once

#include "base/output.h"
#include "profile/dump.h"

/* A printable phrase for the thread's heading, which the caller frees; NULL if there is no wait. */
char *sw_wait_describe(const struct sw_dump *dump, const struct sw_dump_thread *thread);

/* An object, or null. */
void sw_wait_write_json(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                        struct sw_output *output);
