#include "format/export.h"

#include "base/text.h"
#include "format/format.h"
#include "profile/amount.h"

#include <math.h>
#include <string.h>

/* 0 if the profile says nothing of time. One without samples keeps the columns of its like. */
static uint64_t find_period_ns(const struct sw_profile *profile)
{
    if (!profile->spans.count && profile->rate_hz)
        return 1000000000 / profile->rate_hz;
    return (uint64_t)fmin(sw_profile_period_ns(profile), 1e18);
}

struct sw_export sw_export_start(const struct sw_profile *profile, struct sw_output *output)
{
    size_t count = profile->strings.texts.count + 1;
    uint64_t period_ns = find_period_ns(profile);
    struct sw_export export = {profile, output, sw_alloc(count, sizeof *export.texts),
                               .period_ns = period_ns ? period_ns : SW_MADE_UP_PERIOD_NS,
                               .is_timed = period_ns};
    for (size_t i = 0; i < count; i++) {
        SW_AUTO_FREE char *text = sw_text_printable(sw_strings_get(&profile->strings, i));
        export.texts[i] = sw_arena_copy_text(&export.arena, text, strlen(text));
    }
    return export;
}

void sw_export_end(struct sw_export *export)
{
    free(export->texts);
    sw_arena_free(&export->arena);
}

uint64_t sw_export_duration_ns(const struct sw_export *export, const struct sw_span *span)
{
    return span->duration_ns ? span->duration_ns : span->count * export->period_ns;
}

const char *sw_export_title(const struct sw_export *export)
{
    SW_VECTOR_EACH (process, &export->profile->processes)
        if (process->command)
            return export->texts[process->command];
    return "stackweave";
}

const char *sw_export_state_name(enum sw_state state)
{
    static const char *const names[SW_STATE_COUNT] = {
        [SW_STATE_GIL] = "running with the GIL",
        [SW_STATE_NO_GIL] = "running without the GIL",
        [SW_STATE_GIL_WAIT] = "waiting for the GIL",
        [SW_STATE_BLOCKED] = "blocked",
        [SW_STATE_BLOCKED_WITH_GIL] = "blocked with the GIL",
        [SW_STATE_UNKNOWN] = "",
    };
    return names[state];
}

void sw_export_number(const struct sw_export *export, const char *before, uint64_t value,
                      int decimals)
{
    for (; decimals && value % 10 == 0; decimals--)
        value /= 10;
    char text[48];
    char *start = text + sizeof text;
    for (int place = 0; value || place <= decimals; place++, value /= 10) {
        if (place && place == decimals)
            *--start = '.';
        *--start = (char)('0' + value % 10);
    }
    sw_output_text(export->output, before);
    sw_output_bytes(export->output, start, text + sizeof text - start);
}

void sw_export_json(const struct sw_export *export, const char *before, const char *text)
{
    sw_output_text(export->output, before);
    sw_output_json(export->output, text);
}
