/* Lines that keep an event loop from its other tasks: by one long step, or by many shorter ones. */
#include "findings/measures.h"

#include "base/text.h"
#include "profile/stalls.h"

#include <string.h>

#define INDENT "    "

enum {
    LONG_STEP_NS = 90000000, /* asyncio's own 0.1 s, less what sampling may miss of it */
    LEAST_SHORT_STEPS = 5,
    LEAST_PERCENT = 10, /* of the recording, for those */
    MOST_NAMED = 3,
};

static bool blocks(const struct sw_profile *profile, const struct sw_stall_site *site)
{
    return site->longest_ns >= LONG_STEP_NS ||
           (site->count >= LEAST_SHORT_STEPS &&
            site->total_ns >= profile->counters.elapsed_ns / 100 * LEAST_PERCENT);
}

static char *describe_steps(const struct sw_stall_site *site)
{
    if (site->count == 1)
        return sw_format_text("once, for %s", sw_text_seconds(site->total_ns).text);
    return sw_format_text("%s times, for up to %s and %s in all", sw_text_number(site->count).text,
                          sw_text_seconds(site->longest_ns).text,
                          sw_text_seconds(site->total_ns).text);
}

static void support(struct sw_findings *findings, const struct sw_profile *profile,
                    const struct sw_filter *filter, const struct sw_stall_site *site)
{
    int32_t tid = profile->threads.items[site->thread].tid;
    SW_AUTO_FREE char *line = sw_frame_line_name(profile, filter, site->line);
    SW_AUTO_FREE char *call = site->call ? sw_frame_call_name(profile, filter, site->call) : NULL;
    SW_AUTO_FREE char *steps = describe_steps(site);
    sw_findings_support(findings, profile, site->line, tid, "%s kept it %s%s%s", line, steps,
                        call ? ", in " : "", call ? call : "");
    const char *source = sw_profile_source(profile, site->line->file, site->line->line);
    if (source) {
        SW_AUTO_FREE char *quote = sw_findings_quote(source, SW_QUOTE_COLUMNS - strlen(INDENT));
        sw_findings_support(findings, profile, site->line, tid, INDENT "%s", quote);
    }
    for (size_t i = 0; i < SW_COUNT(site->callers) && site->callers[i]; i++) {
        SW_AUTO_FREE char *caller = sw_frame_line_name(profile, filter, site->callers[i]);
        sw_findings_support(findings, profile, site->callers[i], tid, INDENT "called from %s",
                            caller);
    }
}

void sw_blocked_loops_diagnose(const struct sw_profile *profile, const struct sw_filter *filter,
                               struct sw_findings *findings)
{
    struct sw_stall_sites sites = sw_stall_sites_of(profile, filter);
    SW_VECTOR_KEEP(site, &sites, blocks(profile, site));
    if (sites.count) {
        SW_AUTO_FREE char *line = sw_frame_line_name(profile, filter, sites.items->line);
        sw_findings_add(findings, "blocked_loop",
                        "No other task runs meanwhile: await it, or move it to asyncio.to_thread.",
                        "%s blocks the event loop%s", line,
                        sites.count > 1 ? ", as other lines do" : "");
    }
    for (size_t i = 0; i < SW_MIN(sites.count, MOST_NAMED); i++)
        support(findings, profile, filter, &sites.items[i]);
    SW_VECTOR_FREE(&sites);
}
