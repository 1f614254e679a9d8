#include "capture/events.h"

#include <string.h>

const char *sw_batch_copy_text(struct sw_batch *batch, const char *text)
{
    return sw_arena_copy_text(&batch->texts, text, strlen(text));
}

void sw_batch_clear(struct sw_batch *batch)
{
    SW_VECTOR_EACH (event, &batch->events)
        if (event->kind == SW_EVENT_FILE)
            sw_file_view_close(&event->file.view);
    batch->events.count = batch->places.count = 0;
    sw_arena_free(&batch->texts);
}

void sw_batch_free(struct sw_batch *batch)
{
    sw_batch_clear(batch);
    SW_VECTOR_FREE(&batch->events);
    SW_VECTOR_FREE(&batch->places);
}
