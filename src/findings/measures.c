#include "findings/measures.h"

#include "base/clip.h"
#include "base/text.h"

#include <string.h>

enum {
    LEAST_SAMPLES = 50,
    LEAST_NS = 200000000,
    NOTICEABLE_PERCENT = 5,
};

bool sw_findings_have_enough(struct sw_amount amount)
{
    return amount.samples >= LEAST_SAMPLES && (!amount.ns || amount.ns >= LEAST_NS);
}

bool sw_findings_is_noticeable(const struct sw_profile *profile, struct sw_amount amount)
{
    return !amount.ns || amount.ns >= profile->counters.elapsed_ns / 100 * NOTICEABLE_PERCENT;
}

struct sw_filter sw_findings_running(const struct sw_filter *filter)
{
    struct sw_filter running = *filter;
    running.lines = SW_LINES_CURRENT;
    if (running.mode == SW_MODE_WALL)
        running.mode = SW_MODE_CPU;
    return running;
}

const char *sw_findings_running_name(const struct sw_profile *profile)
{
    return sw_profile_knows_states(profile) ? "running time" : "samples";
}

char *sw_findings_quote(const char *source, size_t columns)
{
    SW_AUTO_FREE char *printable = sw_text_printable(source + strspn(source, " \t\f"));
    return sw_text_clip_end(printable, columns);
}

void sw_findings_support_line(struct sw_findings *findings, const struct sw_profile *profile,
                              const struct sw_hot_path *path, int32_t tid, const char *remark)
{
    SW_AUTO_FREE char *name = sw_hot_line_name(path->line);
    sw_findings_support(findings, profile, path->frame, tid, "%s %s", name, remark);
}
