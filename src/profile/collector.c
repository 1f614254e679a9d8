#include "profile/collector.h"

#include "profile/function_name.h"

#include <string.h>

bool sw_frame_is_collector(const struct sw_profile *profile, const struct sw_frame *frame)
{
    if (frame->kind != SW_FRAME_NATIVE)
        return frame->flags & SW_FRAME_COLLECTOR;
    const char *name = sw_strings_get(&profile->strings, frame->name);
    return sw_name_is_part_of(name, "gc_collect_main") ||
           sw_name_is_part_of(name, "_PyGC_Collect") ||
           (sw_name_is_part_of(name, "collect") &&
            strstr(sw_strings_get(&profile->strings, frame->library), "python"));
}

bool *sw_stacks_collecting(const struct sw_profile *profile)
{
    SW_AUTO_FREE bool *frames = sw_alloc(profile->frames.count, sizeof *frames);
    for (size_t i = 0; i < profile->frames.count; i++)
        frames[i] = sw_frame_is_collector(profile, &profile->frames.items[i]);
    bool *stacks = sw_alloc(profile->stacks.count + 1, sizeof *stacks);
    for (size_t i = 0; i < profile->stacks.count; i++)
        stacks[i + 1] =
            stacks[profile->stacks.items[i].caller] || frames[profile->stacks.items[i].frame];
    return stacks;
}
