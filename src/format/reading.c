#include "format/reading.h"

#include "base/text.h"
#include "profile/filter.h"
#include "profile/resident.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    /* How far past a reader's end we go for the checksum of gzip. */
    TAIL_LIMIT = 16 << 20,
    LEAST_CONDENSED = 4096,
};

void sw_reading_add_span(struct sw_reading *reading, const struct sw_span *span)
{
    if (reading->detail == SW_DETAIL_TOTALS)
        sw_spans_add_up(&reading->profile->spans, &reading->merged, span);
    else
        SW_VECTOR_PUSH(&reading->profile->spans, *span);
}

/* Stalls stay apart: they are few, and it is their length that matters. */
void sw_reading_add_task_span(struct sw_reading *reading, const struct sw_span *span)
{
    if (reading->detail == SW_DETAIL_TOTALS && span->state != SW_ASYNC_STALLED)
        sw_spans_add_up(&reading->profile->task_spans, &reading->merged_tasks, span);
    else
        SW_VECTOR_PUSH(&reading->profile->task_spans, *span);
}

static void condense_if_due(struct sw_reading *reading)
{
    struct sw_profile *profile = reading->profile;
    if (reading->detail != SW_DETAIL_TOTALS ||
        profile->memory.count + profile->rises.count < 2 * reading->condensed + LEAST_CONDENSED)
        return;
    sw_resident_condense(profile);
    reading->condensed = profile->memory.count + profile->rises.count;
}

void sw_reading_add_memory(struct sw_reading *reading, struct sw_memory_reading size)
{
    SW_VECTOR_PUSH(&reading->profile->memory, size);
    condense_if_due(reading);
}

void sw_reading_add_rise(struct sw_reading *reading, struct sw_rise rise)
{
    SW_VECTOR_PUSH(&reading->profile->rises, rise);
    condense_if_due(reading);
}

static void warn(struct sw_reading *reading, const char *cause)
{
    uint64_t samples = sw_profile_samples(reading->profile, SW_MODE_WALL);
    if (samples)
        sw_fail(&reading->warning, "%s; using the %s sample%s before that", cause,
                sw_text_number(samples).text, samples == 1 ? "" : "s");
    else
        sw_fail(&reading->warning, "%s; no sample comes before that", cause);
    reading->warning.code = EBADMSG;
}

void sw_reading_stop(struct sw_reading *reading, const char *fault)
{
    SW_AUTO_FREE char *cause =
        sw_format_text("the file is %s at byte %" PRIu64, fault, reading->input->position);
    warn(reading, cause);
}

static void append(struct sw_error *to, const char *clause)
{
    size_t used = strlen(to->message), room = sizeof to->message - used;
    if (*clause && room > 3)
        snprintf(to->message + used, room, "%s%.*s", used ? "; " : "", (int)room - 3, clause);
}

void sw_reading_note(struct sw_reading *reading, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *remark = sw_format_list(format, arguments);
    va_end(arguments);
    SW_AUTO_FREE char *printable = sw_text_printable(remark);
    append(&reading->remarks, printable);
}

static bool blame_input(struct sw_reading *reading, bool read, struct sw_error *error)
{
    struct sw_input *input = reading->input;
    if (input->seems_recoded && (!read || reading->warning.code))
        return sw_input_fail_recoded(error);
    if (input->was_gzip)
        sw_input_skip(input, TAIL_LIMIT);
    SW_AUTO_FREE char *cause = NULL;
    if (input->failure)
        cause = sw_format_text("reading failed: %s", strerror(input->failure));
    else if (input->fault)
        cause = sw_copy_text(input->fault);
    else
        return read;
    if (!read)
        return sw_fail(error, "%s", cause);
    warn(reading, cause);
    return true;
}

bool sw_reading_conclude(struct sw_reading *reading, bool read, struct sw_error *error)
{
    if (!blame_input(reading, read, error))
        return false;
    append(&reading->warning, reading->remarks.message);
    return true;
}

void sw_reading_end(struct sw_reading *reading)
{
    sw_map_free(&reading->merged);
    sw_map_free(&reading->merged_tasks);
}
