/* A sampled profile for each thread, as py-spy writes them. Names come first and weights before
 * stacks, so that a file that is cut off loses the least. */
#include "format/speedscope.h"
#include "format/timeline.h"

static void write_frames(const struct sw_export *export)
{
    const char *before = "\n{\"name\":";
    SW_VECTOR_EACH (frame, &export->profile->frames) {
        sw_export_json(export, before, export->texts[frame->name]);
        if (frame->file || frame->library)
            sw_export_json(export,
                           ",\"file\":", export->texts[frame->file ? frame->file : frame->library]);
        if (frame->line)
            sw_export_number(export, ",\"line\":", frame->line, 0);
        sw_output_text(export->output, "}");
        before = ",\n{\"name\":";
    }
}

static char *name_track(const struct sw_export *export, const struct sw_track *track,
                        bool with_process)
{
    const char *name = export->texts[track->thread->name];
    if (!track->thread->tid && !with_process)
        return sw_copy_text(*name ? name : "all threads");
    SW_AUTO_FREE char *process = sw_format_text("Process %d ", track->process->pid);
    return sw_format_text("%sThread %d \"%s\"", with_process ? process : "", track->thread->tid,
                          name);
}

static void write_weights(const struct sw_export *export, const struct sw_track *track)
{
    int decimals = export->is_timed ? 9 : 0;
    uint64_t total = 0;
    sw_export_json(export, ",\"unit\":", export->is_timed ? "seconds" : "none");
    sw_output_text(export->output, ",\n\"weights\":[");
    SW_VECTOR_EACH (span, track) {
        uint64_t weight = export->is_timed ? span->duration_ns : span->count;
        sw_export_number(export, span == track->items ? "" : ",", weight, decimals);
        total += weight;
    }
    sw_export_number(export, "],\n\"startValue\":0,\"endValue\":", total, decimals);
    if (!export->is_timed)
        return;
    sw_output_text(export->output, ",\n\"" SW_SPEEDSCOPE_COUNTS "\":[");
    SW_VECTOR_EACH (span, track)
        sw_export_number(export, span == track->items ? "" : ",", span->count, 0);
    sw_output_text(export->output, "]");
}

static void write_samples(const struct sw_export *export, const struct sw_track *track)
{
    const struct sw_stack *stacks = export->profile->stacks.items;
    SW_VECTOR(uint32_t) frames = {0};
    sw_output_text(export->output, ",\n\"samples\":[");
    for (size_t i = 0; i < track->count && !export->output->failure; i++) {
        for (uint32_t stack = track->items[i].stack; stack; stack = stacks[stack - 1].caller)
            SW_VECTOR_PUSH(&frames, stacks[stack - 1].frame);
        sw_output_text(export->output, i ? ",\n[" : "\n[");
        for (const char *before = ""; frames.count; before = ",")
            sw_export_number(export, before, frames.items[--frames.count], 0);
        sw_output_text(export->output, "]");
    }
    sw_output_text(export->output, "]");
    SW_VECTOR_FREE(&frames);
}

/* A sleeper has the most samples but few spans, so this is the thread that most happens in. */
static size_t find_busiest(const struct sw_timeline *timeline)
{
    size_t busiest = 0;
    for (size_t i = 1; i < timeline->tracks.count; i++)
        if (timeline->tracks.items[i].count > timeline->tracks.items[busiest].count)
            busiest = i;
    return busiest;
}

void sw_speedscope_write(const struct sw_profile *profile, const struct sw_filter *filter,
                         struct sw_output *output)
{
    struct sw_export export = sw_export_start(profile, output);
    struct sw_timeline timeline = sw_timeline_build(&export);
    bool with_process = sw_profile_spans_processes(profile, filter->mode);
    sw_export_json(&export, "{\"$schema\":", SW_SPEEDSCOPE_SCHEMA);
    sw_export_json(&export, ",\"exporter\":", "stackweave@" SW_VERSION);
    sw_export_json(&export, ",\"name\":", sw_export_title(&export));
    sw_export_number(&export, ",\"activeProfileIndex\":", find_busiest(&timeline), 0);
    sw_output_text(output, ",\n\"shared\":{\"frames\":[");
    write_frames(&export);
    sw_output_text(output, "]},\n\"profiles\":[");
    SW_VECTOR_EACH (track, &timeline.tracks) {
        SW_AUTO_FREE char *name = name_track(&export, track, with_process);
        sw_output_text(output, track == timeline.tracks.items ? "\n" : ",\n");
        sw_export_json(&export, "{\"type\":\"sampled\",\"name\":", name);
        write_weights(&export, track);
        write_samples(&export, track);
        sw_output_text(output, "}");
    }
    sw_output_text(output, "]}\n");
    sw_timeline_free(&timeline);
    sw_export_end(&export);
}
