#include "profile/stalls.h"

#include "base/sort.h"
#include "profile/function_name.h"
#include "profile/hot_paths.h"

#include <string.h>

/* The newest Python frame beneath a step: asyncio's own, or what starts a loop that is all C. */
static bool is_beneath_step(const struct sw_profile *profile, const struct sw_frame *frame)
{
    const char *name = sw_strings_get(&profile->strings, frame->name);
    return (!strcmp(name, "Handle._run") || !strcmp(name, "Runner.run")) &&
           strstr(sw_strings_get(&profile->strings, frame->file), "asyncio");
}

void sw_stall_frames(const struct sw_profile *profile, const struct sw_filter *filter,
                     uint32_t stack, sw_frame_numbers *frames)
{
    frames->count = 0;
    for (bool is_done = false; stack && !is_done; stack = profile->stacks.items[stack - 1].caller) {
        uint32_t number = profile->stacks.items[stack - 1].frame;
        is_done = is_beneath_step(profile, &profile->frames.items[number]);
        if (sw_filter_shows(filter, &profile->frames.items[number]))
            SW_VECTOR_PUSH(frames, number);
    }
    for (size_t i = 0; i < frames->count / 2; i++) {
        uint32_t number = frames->items[i];
        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = number;
    }
}

static bool is_own(const struct sw_frame *frame)
{
    return frame && sw_frame_is_own(frame);
}

static bool has_symbol(const struct sw_profile *profile, const struct sw_frame *frame)
{
    return frame && !sw_name_is_address(sw_strings_get(&profile->strings, frame->name));
}

/* Its `line` is NULL for a stack without Python. */
static struct sw_stall_site blame(const struct sw_profile *profile, const sw_frame_numbers *frames)
{
    struct sw_stall_site site = {0};
    SW_VECTOR_EACH (number, frames) {
        const struct sw_frame *frame = &profile->frames.items[*number];
        if (is_own(frame) && is_own(site.line) &&
            (site.line->file != frame->file || site.line->line != frame->line)) {
            memmove(site.callers + 1, site.callers, sizeof site.callers - sizeof(void *));
            site.callers[0] = site.line;
        }
        if (is_own(frame) || (frame->kind == SW_FRAME_PYTHON && !is_own(site.line))) {
            site.line = frame;
            site.call = NULL;
        } else if (!(frame->flags & SW_FRAME_FOR_NATIVE) &&
                   (!site.call ||
                    (!has_symbol(profile, site.call) && has_symbol(profile, frame)))) {
            site.call = frame;
        }
    }
    return site;
}

static void add_stall(struct sw_stall_site *site, struct sw_stall_site found,
                      const struct sw_span *span)
{
    if (span->duration_ns >= site->longest_ns) {
        found.count = site->count;
        found.total_ns = site->total_ns;
        found.longest_ns = span->duration_ns;
        found.thread = span->thread;
        *site = found;
    }
    site->count++;
    site->total_ns += span->duration_ns;
    site->rank = ~site->total_ns;
}

struct sw_stall_sites sw_stall_sites_of(const struct sw_profile *profile,
                                        const struct sw_filter *filter)
{
    struct sw_stall_sites sites = {0};
    struct sw_map by_line = {0};
    sw_frame_numbers frames = {0};
    SW_VECTOR_EACH (span, &profile->task_spans) {
        if (span->state != SW_ASYNC_STALLED)
            continue;
        sw_stall_frames(profile, filter, span->stack, &frames);
        struct sw_stall_site found = blame(profile, &frames);
        if (!found.line)
            continue;
        uint64_t key = (uint64_t)found.line->file << 32 | (uint32_t)found.line->line;
        size_t number = sw_map_get(&by_line, key);
        if (!number || number > sites.count) {
            SW_VECTOR_PUSH(&sites, found);
            number = sites.count;
            sw_map_put(&by_line, key, number);
        }
        add_stall(&sites.items[number - 1], found, span);
    }
    SW_VECTOR_FREE(&frames);
    sw_map_free(&by_line);
    SW_VECTOR_SORT_BY(&sites, rank);
    return sites;
}

static char *name_frame(const struct sw_profile *profile, const struct sw_filter *filter,
                        const struct sw_frame *frame, char *(*name)(const struct sw_label *label))
{
    struct sw_filter by_line = *filter;
    by_line.lines = SW_LINES_CURRENT;
    struct sw_labels labels = {0};
    uint32_t label = sw_labels_frame(&labels, profile, &by_line, frame);
    char *text = name(&labels.items[label]);
    sw_labels_free(&labels);
    return text;
}

char *sw_frame_line_name(const struct sw_profile *profile, const struct sw_filter *filter,
                         const struct sw_frame *frame)
{
    return name_frame(profile, filter, frame, sw_hot_line_name);
}

char *sw_frame_call_name(const struct sw_profile *profile, const struct sw_filter *filter,
                         const struct sw_frame *frame)
{
    return name_frame(profile, filter, frame, sw_hot_callee_name);
}
