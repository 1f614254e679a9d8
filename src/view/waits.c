#include "view/waits.h"

#include "base/text.h"
#include "view/json.h"

char *sw_wait_describe(const struct sw_dump *dump, const struct sw_dump_thread *thread)
{
    const struct sw_wait *wait = &thread->wait;
    if (wait->kind == SW_WAIT_NONE || (wait->kind == SW_WAIT_GIL && !wait->owner))
        return NULL;
    /* The thread's state has said that it waits for the GIL. */
    SW_AUTO_FREE char *owner = sw_wait_thread_text(wait->owner_name, wait->owner);
    SW_AUTO_FREE char *text = wait->kind == SW_WAIT_GIL ? sw_format_text("held by %s", owner)
                                                        : sw_wait_text(dump, thread, false);
    return sw_text_printable(text);
}

void sw_wait_write_json(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                        struct sw_output *output)
{
    const struct sw_wait *wait = &thread->wait;
    if (wait->kind == SW_WAIT_NONE) {
        sw_output_text(output, "null");
        return;
    }
    sw_output_format(output, "{\"kind\": \"%s\"", sw_wait_kind_name(wait->kind));
    sw_json_write_text(output, ", \"name\": ", wait->name);
    sw_json_write_number(output, ", \"address\": ", wait->address != 0, wait->address);
    sw_json_write_number(output, ", \"owner\": ", wait->owner != 0, (uint64_t)wait->owner);
    sw_json_write_number(output, ", \"child\": ", wait->child != 0, (uint64_t)wait->child);
    sw_output_format(output, ", \"owner_is_gone\": %s, \"has_timeout\": %s, \"taken_at\": ",
                     sw_json_truth(wait->owner_is_gone), sw_json_truth(wait->has_timeout));
    if (!wait->knows_taken) {
        sw_output_text(output, "null}");
        return;
    }
    const struct sw_frame *frame = &dump->names.frames.items[wait->taken];
    sw_json_write_text(output,
                       "{\"filename\": ", sw_strings_get(&dump->names.strings, frame->file));
    sw_output_format(output, ", \"line\": %d}}", frame->line);
}
