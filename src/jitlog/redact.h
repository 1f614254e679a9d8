/* Takes source text out of a profile that is to be passed on. */
#pragma once

#include "profile/profile.h"

/* Out of its lines, its strings and its JIT logs, which may have had source appended. The profile
 * becomes a copy of itself (profile/merge.h). */
void sw_profile_redact_source(struct sw_profile *profile);
