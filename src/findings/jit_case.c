#include "findings/jit_case.h"

#include "base/clip.h"
#include "base/text.h"
#include "jitlog/source.h"

#include <string.h>

/* Without counters, each operation is taken to have run once. */
static void spread(const struct sw_jit_forest *forest, const struct sw_jit_trace *trace,
                   double *weights)
{
    const struct sw_jit_stage *stage = &trace->stages[SW_JIT_ASM];
    SW_AUTO_FREE uint64_t *runs = sw_jit_runs(forest, trace);
    for (size_t i = 0; i < stage->ops.count; i++)
        if (sw_jit_is_work(forest, &stage->ops.items[i]))
            weights[i] = forest->counters.records ? (double)runs[i] : 1;
}

double *sw_jit_case_shares(const struct sw_jit_case *jit, const struct sw_jit_trace *trace)
{
    size_t count = trace->stages[SW_JIT_ASM].ops.count;
    double *shares = sw_alloc(count + 1, sizeof *shares), sum = 0;
    if (jit->is_estimate)
        spread(jit->forest, trace, shares);
    for (size_t i = 0; i < count; i++) {
        shares[i] += trace->op_samples ? (double)trace->op_samples[i] : 0;
        sum += shares[i];
    }
    double scale = 1 / (double)SW_MAX(jit->profile ? jit->all.samples : jit->operations, 1);
    if (jit->profile && jit->is_estimate)
        scale *= (double)trace->samples / SW_MAX(sum, 1);
    else if (jit->profile)
        shares[0] += (double)trace->samples - sum;
    for (size_t i = 0; i < count; i++)
        shares[i] *= scale;
    return shares;
}

uint32_t *sw_jit_case_roots(const struct sw_jit_case *jit)
{
    uint32_t *roots = sw_alloc(jit->forest->traces.count, sizeof *roots);
    for (uint32_t i = 0; i < jit->forest->traces.count; i++) {
        uint32_t parent = jit->forest->traces.items[i].parent;
        roots[i] = parent && parent <= i ? roots[parent - 1] : i;
    }
    return roots;
}

static const char *keep(struct sw_jit_case *jit, const char *text)
{
    return text ? sw_strings_get(&jit->texts, sw_strings_add(&jit->texts, text)) : NULL;
}

struct sw_jit_line sw_jit_case_line(struct sw_jit_case *jit, uint32_t place)
{
    struct sw_jit_place at = sw_jit_place(jit->forest, place);
    return (struct sw_jit_line){
        keep(jit, sw_jit_text(jit->forest, at.file)), keep(jit, sw_jit_text(jit->forest, at.scope)),
        keep(jit, sw_jit_source_line(jit->forest, at.file, at.line)), SW_MIN(at.line, INT32_MAX)};
}

struct sw_jit_line sw_jit_case_line_of_frame(struct sw_jit_case *jit, const struct sw_frame *frame)
{
    const struct sw_profile *profile = jit->profile;
    int32_t line = frame->line > 0 ? frame->line : SW_MAX(frame->first_line, 0);
    return (struct sw_jit_line){keep(jit, sw_strings_get(&profile->strings, frame->file)),
                                keep(jit, sw_strings_get(&profile->strings, frame->name)),
                                sw_profile_source(profile, frame->file, line), line};
}

const char *sw_jit_case_text(struct sw_jit_case *jit, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    return keep(jit, text);
}

static uint64_t key_of(struct sw_jit_case *jit, struct sw_jit_line line)
{
    return (uint64_t)sw_strings_add(&jit->texts, line.file) << 32 | line.number;
}

void sw_jit_case_accuse(struct sw_jit_case *jit, struct sw_jit_suspect suspect)
{
    uint64_t key = key_of(jit, suspect.line) * SW_JIT_FAULT_COUNT + suspect.fault;
    size_t number = sw_map_get(&jit->suspect_index, key);
    suspect.largest_share = suspect.share;
    if (!number) {
        SW_VECTOR_PUSH(&jit->suspects, suspect);
        sw_map_put(&jit->suspect_index, key, jit->suspects.count);
        return;
    }
    struct sw_jit_suspect *known = &jit->suspects.items[number - 1];
    double sum = known->share + suspect.share;
    if (suspect.share > known->largest_share)
        *known = suspect;
    known->share = sum;
}

static struct sw_jit_origin *origin_at(struct sw_jit_case *jit, uint32_t place)
{
    struct sw_jit_line line = sw_jit_case_line(jit, place);
    uint64_t key = key_of(jit, line);
    if (!sw_map_get(&jit->origin_index, key)) {
        SW_VECTOR_PUSH(&jit->origins, (struct sw_jit_origin){.line = line});
        sw_map_put(&jit->origin_index, key, jit->origins.count);
    }
    return &jit->origins.items[sw_map_get(&jit->origin_index, key) - 1];
}

/* What a fork inherited is counted in its parent's log. */
void sw_jit_case_count_traces(struct sw_jit_case *jit, const struct sw_jit_log *log)
{
    struct sw_map durations = {0};
    for (size_t i = 0; log && i < log->compilations.count; i++)
        if (log->compilations.items[i].duration_ns)
            sw_map_put(&durations, log->compilations.items[i].position,
                       log->compilations.items[i].duration_ns);
    SW_VECTOR_EACH (trace, &jit->forest->traces) {
        if (log && trace->position < log->inherited)
            continue;
        struct sw_jit_origin *origin = origin_at(jit, trace->place);
        origin->aborted += trace->aborted;
        origin->compiled += !trace->aborted;
        origin->operations += trace->stages[SW_JIT_NOOPT].ops.count;
        origin->ns += sw_map_get(&durations, trace->position);
    }
    sw_map_free(&durations);
}

char *sw_jit_line_name(struct sw_jit_line line)
{
    return sw_format_text("%s:%u %s", basename(line.file), line.number, line.scope);
}

void sw_jit_support(struct sw_findings *findings, struct sw_jit_line line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    sw_findings_support(findings, NULL, NULL, 0, "%s", text);
    if (line.file && *line.file)
        sw_findings_point(findings, line.file, (int)line.number);
}

void sw_jit_support_source(struct sw_findings *findings, struct sw_jit_line line)
{
    SW_AUTO_FREE char *place = sw_format_text("%s:%u", line.file, line.number);
    SW_AUTO_FREE char *printable = sw_text_printable(place);
    SW_AUTO_FREE char *quote = line.source ? sw_findings_quote(line.source, SW_QUOTE_COLUMNS)
                                           : sw_text_clip_start(printable, SW_QUOTE_COLUMNS);
    sw_jit_support(findings, line, "%s", quote);
}

void sw_jit_case_free(struct sw_jit_case *jit)
{
    sw_jit_functions_free(&jit->functions);
    SW_VECTOR_FREE(&jit->suspects);
    SW_VECTOR_FREE(&jit->origins);
    sw_map_free(&jit->suspect_index);
    sw_map_free(&jit->origin_index);
    sw_strings_free(&jit->texts);
}
