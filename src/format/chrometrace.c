/* The Trace Event Format of Perfetto and its like: a slice for as long as a frame stays on its
 * thread's stack. Each has an event to begin it and one to end it, as py-spy's have: slices that
 * are given by their lengths get nested wrongly by some tools where several start or end together.
 */
#include "format/format.h"
#include "format/timeline.h"

static const char *const categories[] = {
    [SW_FRAME_PYTHON] = "python", [SW_FRAME_NATIVE] = "native", [SW_FRAME_MARKER] = "marker"};

struct writer {
    struct sw_export export;
    bool has_events;
    uint32_t *pids; /* by process; 0 if it has no track */
    bool *is_open;  /* by stack */
    uint32_t stack;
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

static void write_details(const struct sw_export *export, const struct sw_frame *frame)
{
    sw_output_text(export->output, ",\"args\":{");
    if (frame->file)
        sw_export_json(export, "\"filename\":", export->texts[frame->short_file]);
    if (frame->file && frame->line)
        sw_export_number(export, ",\"line\":", frame->line, 0);
    if (frame->library)
        sw_export_json(
            export, frame->file ? ",\"library\":" : "\"library\":", export->texts[frame->library]);
    if (frame->flags & SW_FRAME_COMPILED)
        sw_export_json(export, frame->file || frame->library ? ",\"jit\":" : "\"jit\":",
                       frame->flags & SW_FRAME_INLINED ? "inlined" : "compiled");
    sw_output_text(export->output, "}");
}

/* Begins the slice of the stack's top frame, or ends it if it is open. */
static void toggle(struct writer *writer, const struct sw_track *track, uint32_t stack,
                   uint64_t time_ns)
{
    const struct sw_export *export = &writer->export;
    struct sw_stack top = export->profile->stacks.items[stack - 1];
    const struct sw_frame *frame = &export->profile->frames.items[top.frame];
    bool begins = writer->is_open[stack] = !writer->is_open[stack];
    writer->stack = begins ? stack : top.caller;
    start_event(writer, begins ? "B" : "E", export->texts[frame->name], track->pid);
    sw_export_number(export, ",\"tid\":", track->tid, 0);
    sw_export_number(export, ",\"ts\":", time_ns, 3);
    sw_export_json(
        export, ",\"cat\":", frame->flags & SW_FRAME_KERNEL ? "kernel" : categories[frame->kind]);
    if (begins)
        write_details(export, frame);
    sw_output_text(export->output, "}");
}

static void move_to(struct writer *writer, const struct sw_track *track, uint32_t stack,
                    uint64_t time_ns)
{
    for (; stack && !writer->is_open[stack];
         stack = writer->export.profile->stacks.items[stack - 1].caller)
        SW_VECTOR_PUSH(&writer->entered, stack);
    while (writer->stack != stack)
        toggle(writer, track, writer->stack, time_ns);
    while (writer->entered.count)
        toggle(writer, track, writer->entered.items[--writer->entered.count], time_ns);
}

static void write_track(struct writer *writer, const struct sw_track *track)
{
    writer->pids[track->thread->process] = track->pid;
    if (track->starts_process)
        write_name(writer, track, "process_name", track->process->command);
    write_name(writer, track, "thread_name", track->thread->name);
    uint64_t end_ns = 0;
    for (size_t i = 0; i < track->count && !writer->export.output->failure; i++) {
        const struct sw_span *span = &track->items[i];
        if (span->time_ns > end_ns)
            move_to(writer, track, 0, end_ns);
        move_to(writer, track, span->stack, span->time_ns);
        end_ns = span->time_ns + span->duration_ns;
    }
    move_to(writer, track, 0, end_ns);
}

static void write_memory(struct writer *writer)
{
    const struct sw_export *export = &writer->export;
    SW_VECTOR_EACH (reading, &export->profile->memory) {
        if (!writer->pids[reading->process])
            continue;
        start_event(writer, "C", "memory", writer->pids[reading->process]);
        sw_export_number(export, ",\"ts\":", reading->time_ns, 3);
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
    .needs_seconds = true,
    .keeps_threads = true,
};
