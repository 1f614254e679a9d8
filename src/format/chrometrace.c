/* The Trace Event Format of Perfetto and chrome://tracing: a slice for as long as a frame stays on
 * its thread's stack. Times are whole microseconds, as fractions would add up with errors that make
 * a slice seem to outlast its caller. */
#include "format/format.h"
#include "format/timeline.h"

static const char *const categories[] = {
    [SW_FRAME_PYTHON] = "python", [SW_FRAME_NATIVE] = "native", [SW_FRAME_MARKER] = "marker"};

struct slice {
    uint64_t start_us, end_us;
    uint32_t stack;
};

struct writer {
    struct sw_export export;
    bool has_events;
    uint32_t *pids;                 /* by process; 0 if it has no track */
    bool *is_open;                  /* by stack */
    SW_VECTOR(struct slice) slices; /* callers first, which is how tools break a tie */
    SW_VECTOR(size_t) open;
    SW_VECTOR(uint32_t) entered;
};

static void start_event(struct writer *writer, const char *phase, const char *name, uint32_t pid)
{
    const struct sw_export *export = &writer->export;
    sw_export_json(export, writer->has_events ? ",\n{\"ph\":" : "\n{\"ph\":", phase);
    sw_export_json(export, ",\"name\":", name);
    sw_export_number(export, ",\"pid\":", pid, 0);
    writer->has_events = true;
}

static void write_name(struct writer *writer, const struct sw_track *track, const char *kind,
                       uint32_t name)
{
    if (!name)
        return;
    start_event(writer, "M", kind, track->pid);
    sw_export_number(&writer->export, ",\"tid\":", track->tid, 0);
    sw_export_json(&writer->export, ",\"args\":{\"name\":", writer->export.texts[name]);
    sw_output_text(writer->export.output, "}}");
}

static void write_slice(struct writer *writer, const struct sw_track *track,
                        const struct slice *slice)
{
    const struct sw_export *export = &writer->export;
    const struct sw_profile *profile = export->profile;
    const struct sw_frame *frame =
        &profile->frames.items[profile->stacks.items[slice->stack - 1].frame];
    start_event(writer, "X", export->texts[frame->name], track->pid);
    sw_export_number(export, ",\"tid\":", track->tid, 0);
    sw_export_number(export, ",\"ts\":", slice->start_us, 0);
    sw_export_number(export, ",\"dur\":", slice->end_us - slice->start_us, 0);
    sw_export_json(export, ",\"cat\":", categories[frame->kind]);
    sw_output_text(export->output, ",\"args\":{");
    if (frame->file)
        sw_export_json(export, "\"filename\":", export->texts[frame->short_file]);
    if (frame->file && frame->line)
        sw_export_number(export, ",\"line\":", frame->line, 0);
    if (frame->library)
        sw_export_json(
            export, frame->file ? ",\"library\":" : "\"library\":", export->texts[frame->library]);
    sw_output_text(export->output, "}}");
}

/* Ends the slices that are not in `stack`, and starts those of it that are not open. */
static void move_to(struct writer *writer, uint32_t stack, uint64_t time_us)
{
    for (; stack && !writer->is_open[stack];
         stack = writer->export.profile->stacks.items[stack - 1].caller)
        SW_VECTOR_PUSH(&writer->entered, stack);
    for (; writer->open.count; writer->open.count--) {
        struct slice *slice = &writer->slices.items[writer->open.items[writer->open.count - 1]];
        if (slice->stack == stack)
            break;
        slice->end_us = time_us;
        writer->is_open[slice->stack] = false;
    }
    while (writer->entered.count) {
        stack = writer->entered.items[--writer->entered.count];
        writer->is_open[stack] = true;
        SW_VECTOR_PUSH(&writer->open, writer->slices.count);
        SW_VECTOR_PUSH(&writer->slices, (struct slice){time_us, .stack = stack});
    }
}

static void leave_all(struct writer *writer, const struct sw_track *track, uint64_t time_us)
{
    move_to(writer, 0, time_us);
    SW_VECTOR_EACH (slice, &writer->slices)
        write_slice(writer, track, slice);
    writer->slices.count = 0;
}

static void write_track(struct writer *writer, const struct sw_track *track)
{
    writer->pids[track->thread->process] = track->pid;
    if (track->starts_process)
        write_name(writer, track, "process_name", track->process->command);
    write_name(writer, track, "thread_name", track->thread->name);
    uint64_t end_us = 0;
    for (size_t i = 0; i < track->count && !writer->export.output->failure; i++) {
        const struct sw_span *span = &track->items[i];
        uint64_t start_us = span->time_ns / 1000;
        if (start_us > end_us)
            leave_all(writer, track, end_us);
        end_us = (span->time_ns + span->duration_ns) / 1000;
        if (end_us > start_us)
            move_to(writer, span->stack, start_us);
    }
    leave_all(writer, track, end_us);
}

static void write_memory(struct writer *writer)
{
    const struct sw_export *export = &writer->export;
    SW_VECTOR_EACH (reading, &export->profile->memory) {
        if (!writer->pids[reading->process])
            continue;
        start_event(writer, "C", "memory", writer->pids[reading->process]);
        sw_export_number(export, ",\"ts\":", reading->time_ns / 1000, 0);
        sw_export_number(export, ",\"args\":{\"resident bytes\":", reading->resident_bytes, 0);
        sw_output_text(export->output, "}}");
    }
}

static void write_trace(const struct sw_profile *profile, const struct sw_filter *filter,
                        struct sw_output *output)
{
    (void)filter;
    SW_AUTO_FREE uint32_t *pids = sw_alloc(profile->processes.count, sizeof *pids);
    SW_AUTO_FREE bool *is_open = sw_alloc(profile->stacks.count + 1, sizeof *is_open);
    struct writer writer = {sw_export_start(profile, output), .pids = pids, .is_open = is_open};
    struct sw_timeline timeline = sw_timeline_build(&writer.export);
    sw_output_text(output, "[");
    SW_VECTOR_EACH (track, &timeline.tracks)
        write_track(&writer, track);
    write_memory(&writer);
    sw_output_text(output, "\n]\n");
    SW_VECTOR_FREE(&writer.slices);
    SW_VECTOR_FREE(&writer.open);
    SW_VECTOR_FREE(&writer.entered);
    sw_timeline_free(&timeline);
    sw_export_end(&writer.export);
}

const struct sw_format sw_chrometrace_format = {
    .name = "chrometrace",
    .extensions = {"trace.json"},
    .description = "for ui.perfetto.dev: all threads on one timeline",
    .write = write_trace,
    .detail = SW_DETAIL_TIMES,
    .wants_reduced = true,
    .keeps_threads = true,
};
