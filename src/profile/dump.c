#include "profile/dump.h"

#include <string.h>

const char *sw_dump_keep_text(struct sw_dump *dump, const char *text)
{
    return sw_arena_copy_text(&dump->texts, text, strlen(text));
}

void sw_dump_warn(struct sw_dump *dump, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    SW_VECTOR_PUSH(&dump->warnings, sw_dump_keep_text(dump, text));
}

bool sw_dump_thread_collects(const struct sw_dump *dump, const struct sw_dump_thread *thread)
{
    SW_VECTOR_EACH (frame, &thread->frames)
        if (dump->names.frames.items[frame->frame].flags & SW_FRAME_COLLECTOR)
            return true;
    return false;
}

static void free_process(struct sw_dump_process *process)
{
    SW_VECTOR_EACH (thread, &process->threads) {
        SW_VECTOR_EACH (frame, &thread->frames)
            SW_VECTOR_FREE(&frame->variables);
        SW_VECTOR_FREE(&thread->frames);
    }
    SW_VECTOR_FREE(&process->threads);
}

void sw_dump_free(struct sw_dump *dump)
{
    SW_VECTOR_EACH (process, &dump->processes)
        free_process(process);
    SW_VECTOR_FREE(&dump->processes);
    SW_VECTOR_FREE(&dump->warnings);
    sw_arena_free(&dump->texts);
    sw_profile_free(&dump->names);
}
