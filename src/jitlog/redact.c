#include "jitlog/redact.h"

#include "jitlog/reader.h"
#include "profile/merge.h"

#include <string.h>

void sw_profile_redact_source(struct sw_profile *profile)
{
    for (size_t i = 0; i < profile->jit_logs.count; i++) {
        struct sw_jit_log *log = &profile->jit_logs.items[i];
        if (!log->bytes.count)
            continue;
        size_t size;
        SW_AUTO_FREE uint8_t *whole = sw_profile_whole_jit_log(profile, i, &size);
        sw_jit_blank_source(whole, size);
        memcpy(log->bytes.items, whole + log->inherited, log->bytes.count);
    }
    profile->source_lines.count = 0;
    sw_map_free(&profile->source_index);
    struct sw_profile copy = sw_profile_copy(profile);
    sw_profile_free(profile);
    *profile = copy;
}
