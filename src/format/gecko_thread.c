#include "format/gecko_thread.h"

#include "profile/filter.h"

/* The thread's own numbers for some of the profile's things, in the order of their first use. */
struct table {
    uint32_t *items;
    size_t count, capacity;
    struct sw_map numbers; /* + 1 */
};

struct writer {
    const struct sw_export *export;
    const struct sw_track *track;
    struct table stacks, frames;
    SW_VECTOR(uint32_t) pending;
};

static uint32_t number_in(struct table *table, uint32_t item)
{
    if (!sw_map_get(&table->numbers, item)) {
        SW_VECTOR_PUSH(table, item);
        sw_map_put(&table->numbers, item, table->count);
    }
    return sw_map_get(&table->numbers, item) - 1;
}

/* A stack must come after its caller. */
static uint32_t number_stack(struct writer *writer, uint32_t stack)
{
    for (uint32_t outer = stack; outer && !sw_map_get(&writer->stacks.numbers, outer);
         outer = writer->export->profile->stacks.items[outer - 1].caller)
        SW_VECTOR_PUSH(&writer->pending, outer);
    while (writer->pending.count)
        number_in(&writer->stacks, writer->pending.items[--writer->pending.count]);
    return number_in(&writer->stacks, stack);
}

/* A sample carries the CPU time since the one before it, from which the thread's graph is drawn. */
static void write_samples(struct writer *writer, struct sw_gecko_thinning *thinning)
{
    const struct sw_export *export = writer->export;
    const char *before = "\n[";
    sw_output_text(export->output, ",\n\"samples\":{\"schema\":{\"stack\":0,\"time\":1,"
                                   "\"eventDelay\":2,\"threadCPUDelta\":3},\"data\":[");
    SW_VECTOR_EACH (span, writer->track) {
        uint64_t each_ns = span->duration_ns / SW_MAX(span->count, 1);
        uint64_t cpu_us = sw_mode_counts(SW_MODE_CPU, span->state) ? each_ns / 1000 : 0;
        for (uint64_t i = thinning->one_in - 1 - thinning->passed;
             i < span->count && !export->output->failure; i += thinning->one_in, before = ",\n[") {
            sw_export_number(export, before, number_stack(writer, span->stack), 0);
            sw_export_number(export, ",", (span->time_ns + i * each_ns) / 1000, 3);
            if (span->state == SW_STATE_UNKNOWN)
                sw_output_text(export->output, ",null,null");
            else
                sw_export_number(export, ",null,", cpu_us * thinning->one_in, 0);
            sw_output_text(export->output, "]");
        }
        thinning->passed = (thinning->passed + span->count) % thinning->one_in;
    }
    sw_output_text(export->output, "]}");
}

static void write_stacks(struct writer *writer)
{
    const struct sw_export *export = writer->export;
    sw_output_text(export->output,
                   ",\n\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[");
    for (size_t i = 0; i < writer->stacks.count; i++) {
        struct sw_stack stack = export->profile->stacks.items[writer->stacks.items[i] - 1];
        sw_output_text(export->output, i ? ",[" : "[");
        if (stack.caller)
            sw_export_number(export, "", number_in(&writer->stacks, stack.caller), 0);
        else
            sw_output_text(export->output, "null");
        sw_export_number(export, ",", number_in(&writer->frames, stack.frame), 0);
        sw_output_text(export->output, "]");
    }
    sw_output_text(export->output, "]}");
}

static enum sw_gecko_category category_of(const struct sw_frame *frame)
{
    if (frame->flags & SW_FRAME_COMPILED)
        return SW_GECKO_COMPILED;
    if (frame->kind == SW_FRAME_PYTHON)
        return frame->flags & SW_FRAME_LIBRARY ? SW_GECKO_LIBRARY : SW_GECKO_OWN;
    if (frame->flags & SW_FRAME_COLLECTOR)
        return SW_GECKO_COLLECTOR;
    if (frame->flags & SW_FRAME_KERNEL)
        return SW_GECKO_KERNEL;
    return frame->kind == SW_FRAME_NATIVE ? SW_GECKO_NATIVE : SW_GECKO_OTHER;
}

/* Frame N is described by string N. */
static void write_frames(struct writer *writer)
{
    const struct sw_export *export = writer->export;
    sw_output_text(export->output,
                   ",\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
                   "\"innerWindowID\":2,\"implementation\":3,\"line\":4,\"column\":5,"
                   "\"category\":6,\"subcategory\":7},\"data\":[");
    for (size_t i = 0; i < writer->frames.count; i++) {
        const struct sw_frame *frame = &export->profile->frames.items[writer->frames.items[i]];
        sw_export_number(export, i ? ",[" : "[", i, 0);
        sw_output_text(export->output, ",false,0,null,");
        if (frame->line && !frame->library)
            sw_export_number(export, "", frame->line, 0);
        else
            sw_output_text(export->output, "null");
        sw_export_number(export, ",null,", category_of(frame), 0);
        sw_output_text(export->output, ",0]");
    }
    sw_output_text(export->output, "]}");
}

/* The Firefox Profiler tells a function by this text. It takes the first form for C, and the second
 * for a script, which its filter for JavaScript then keeps. */
static char *describe(const struct sw_export *export, const struct sw_frame *frame)
{
    const char *name = export->texts[frame->name];
    if (frame->library)
        return sw_format_text("%s (in %s)", name, export->texts[frame->library]);
    if (frame->file)
        return sw_format_text("%s (%s:%d)", name, export->texts[frame->file], frame->first_line);
    return sw_copy_text(name);
}

/* The names of the states follow those of the frames. */
static void write_strings(struct writer *writer)
{
    const struct sw_export *export = writer->export;
    sw_output_text(export->output, ",\n\"stringTable\":[");
    SW_VECTOR_EACH (frame, &writer->frames) {
        SW_AUTO_FREE char *text = describe(export, &export->profile->frames.items[*frame]);
        sw_export_json(export, "", text);
        sw_output_text(export->output, ",\n");
    }
    for (enum sw_state state = 0; state < SW_STATE_UNKNOWN; state++)
        sw_export_json(export, state ? "," : "", sw_export_state_name(state));
    sw_output_text(export->output, "]");
}

/* One for each stretch in which the thread did not run. */
static void write_markers(struct writer *writer)
{
    const struct sw_export *export = writer->export;
    const struct sw_span *end = writer->track->items + writer->track->count;
    const char *before = "\n[";
    sw_output_text(export->output,
                   ",\n\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,"
                   "\"phase\":3,\"category\":4,\"data\":5},\"data\":[");
    for (const struct sw_span *first = writer->track->items, *next; first < end; first = next) {
        uint64_t end_ns = first->time_ns + first->duration_ns;
        for (next = first + 1; next < end && next->state == first->state && next->time_ns == end_ns;
             next++)
            end_ns += next->duration_ns;
        if (sw_mode_counts(SW_MODE_CPU, first->state))
            continue;
        sw_export_number(export, before, writer->frames.count + first->state, 0);
        sw_export_number(export, ",", first->time_ns, 6);
        sw_export_number(export, ",", end_ns, 6);
        sw_output_text(export->output, ",1,0,null]");
        before = ",\n[";
    }
    sw_output_text(export->output, "]}");
}

/* Only a thread that is called GeckoMain stands for its process, whose name it is then shown by. */
static void write_identity(const struct sw_export *export, const struct sw_track *track,
                           bool is_main)
{
    SW_AUTO_FREE char *numbered = sw_format_text("thread %u", track->tid);
    const char *name = track->thread->name ? export->texts[track->thread->name] : numbered;
    uint32_t command = track->process->command;
    sw_export_json(export, "{\"name\":", is_main ? "GeckoMain" : name);
    sw_export_json(export, ",\"processType\":\"default\",\"processName\":",
                   command               ? export->texts[command]
                   : track->thread->name ? name
                                         : "process");
    sw_export_number(export, ",\"pid\":", track->pid, 0);
    sw_export_number(export, ",\"tid\":", track->tid, 0);
    sw_output_text(export->output, ",\"registerTime\":0,\"unregisterTime\":null");
}

void sw_gecko_write_thread(const struct sw_export *export, const struct sw_track *track,
                           bool is_main, struct sw_gecko_thinning *thinning)
{
    struct writer writer = {.export = export, .track = track};
    write_identity(export, track, is_main);
    write_samples(&writer, thinning);
    write_stacks(&writer);
    write_frames(&writer);
    write_strings(&writer);
    write_markers(&writer);
    sw_output_text(export->output, "}");
    SW_VECTOR_FREE(&writer.stacks);
    SW_VECTOR_FREE(&writer.frames);
    SW_VECTOR_FREE(&writer.pending);
    sw_map_free(&writer.stacks.numbers);
    sw_map_free(&writer.frames.numbers);
}
