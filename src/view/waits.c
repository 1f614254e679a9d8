#include "view/waits.h"

#include "base/text.h"

#include <inttypes.h>

char *sw_wait_describe(const struct sw_dump *dump, const struct sw_dump_process *process,
                       const struct sw_dump_thread *thread)
{
    (void)process;
    const struct sw_wait *wait = &thread->wait;
    if (wait->kind == SW_WAIT_NONE || (wait->kind == SW_WAIT_GIL && !wait->owner))
        return NULL;
    /* The thread's state has said that it waits for the GIL. */
    SW_AUTO_FREE char *owner = sw_wait_thread_text(wait->owner_name, wait->owner);
    SW_AUTO_FREE char *text = wait->kind == SW_WAIT_GIL ? sw_format_text("held by %s", owner)
                                                        : sw_wait_text(dump, thread, false);
    return sw_text_printable(text);
}

static void write_text(const char *key, const char *text, struct sw_output *output)
{
    sw_output_format(output, "\"%s\": ", key);
    SW_AUTO_FREE char *printable = text ? sw_text_printable(text) : NULL;
    if (printable)
        sw_output_json(output, printable);
    else
        sw_output_text(output, "null");
}

static void write_number(const char *key, uint64_t number, struct sw_output *output)
{
    if (number)
        sw_output_format(output, ", \"%s\": %" PRIu64, key, number);
    else
        sw_output_format(output, ", \"%s\": null", key);
}

void sw_wait_write_json(const struct sw_dump *dump, const struct sw_dump_thread *thread,
                        struct sw_output *output)
{
    const struct sw_wait *wait = &thread->wait;
    if (wait->kind == SW_WAIT_NONE) {
        sw_output_text(output, "null");
        return;
    }
    sw_output_format(output, "{\"kind\": \"%s\", ", sw_wait_kind_name(wait->kind));
    write_text("name", wait->name, output);
    write_number("address", wait->address, output);
    write_number("owner", (uint64_t)wait->owner, output);
    write_number("child", (uint64_t)wait->child, output);
    sw_output_format(output, ", \"owner_is_gone\": %s, \"has_timeout\": %s, \"taken_at\": ",
                     wait->owner_is_gone ? "true" : "false", wait->has_timeout ? "true" : "false");
    if (!wait->knows_taken) {
        sw_output_text(output, "null}");
        return;
    }
    const struct sw_frame *frame = &dump->names.frames.items[wait->taken];
    sw_output_text(output, "{");
    write_text("filename", sw_strings_get(&dump->names.strings, frame->file), output);
    sw_output_format(output, ", \"line\": %d}}", frame->line);
}
