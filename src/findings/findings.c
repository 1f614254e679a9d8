#include "findings/diagnoses.h"

#include "base/text.h"

#include <string.h>

static const char *keep(struct sw_findings *findings, const char *text)
{
    SW_AUTO_FREE char *printable = sw_text_printable(text);
    return sw_arena_copy_text(&findings->texts, printable, strlen(printable));
}

void sw_findings_add(struct sw_findings *findings, const char *kind, const char *advice,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *title = sw_format_list(format, arguments);
    va_end(arguments);
    SW_VECTOR_PUSH(&findings->all,
                   (struct sw_finding){kind, keep(findings, title), .advice = advice});
}

void sw_findings_support(struct sw_findings *findings, const struct sw_profile *profile,
                         const struct sw_frame *frame, int32_t tid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    SW_VECTOR_PUSH(&findings->all.items[findings->all.count - 1].evidence,
                   (struct sw_evidence){keep(findings, text), .tid = tid});
    if (frame && frame->file)
        sw_findings_point(findings, sw_strings_get(&profile->strings, frame->file), frame->line);
}

void sw_findings_point(struct sw_findings *findings, const char *file, int line)
{
    struct sw_finding *finding = &findings->all.items[findings->all.count - 1];
    struct sw_evidence *evidence = &finding->evidence.items[finding->evidence.count - 1];
    evidence->file = keep(findings, file);
    evidence->line = line;
}

struct sw_findings sw_findings_of_profile(const struct sw_profile *profile,
                                          const struct sw_filter *filter)
{
    struct sw_findings findings = {0};
    sw_blocked_loops_diagnose(profile, filter, &findings);
    sw_gil_starvation_diagnose(profile, filter, &findings);
    sw_jit_diagnose(profile, filter, &findings);
    sw_collector_diagnose(profile, filter, &findings);
    sw_hot_line_diagnose(profile, filter, &findings);
    return findings;
}

struct sw_findings sw_findings_of_jit(const struct sw_profile *profile,
                                      const struct sw_filter *filter)
{
    struct sw_findings findings = {0};
    sw_jit_diagnose(profile, filter, &findings);
    return findings;
}

struct sw_findings sw_findings_of_forest(const struct sw_jit_forest *forest)
{
    struct sw_findings findings = {0};
    sw_jit_log_diagnose(forest, &findings);
    return findings;
}

struct sw_findings sw_findings_of_dump(const struct sw_dump *dump)
{
    struct sw_findings findings = {0};
    sw_deadlocks_diagnose(dump, &findings);
    return findings;
}

void sw_findings_free(struct sw_findings *findings)
{
    SW_VECTOR_EACH (finding, &findings->all)
        SW_VECTOR_FREE(&finding->evidence);
    SW_VECTOR_FREE(&findings->all);
    sw_arena_free(&findings->texts);
}
