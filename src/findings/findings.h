/* What a specialist would notice in a recording or a dump, each with its evidence. A healthy
 * program gets none. Every view shows the same list. */
#pragma once

#include "profile/dump.h"
#include "profile/filter.h"

struct sw_jit_forest;

/* The texts are printable (base/text.h). */
struct sw_evidence {
    const char *text;
    const char *file; /* NULL, or with `line` the place that it points at */
    int line;
    int32_t tid; /* or 0 */
};

struct sw_finding {
    const char *kind; /* never changes, so that scripts can rely on it: "deadlock" */
    const char *title;
    const char *advice; /* or NULL */
    SW_VECTOR(struct sw_evidence) evidence;
};

/* The gravest first. A zeroed list is empty. */
struct sw_findings {
    SW_VECTOR(struct sw_finding) all;
    struct sw_arena texts;
};

struct sw_findings sw_findings_of_profile(const struct sw_profile *profile,
                                          const struct sw_filter *filter);

/* Those of them that are about PyPy's JIT; and the same for a log that came without samples. */
struct sw_findings sw_findings_of_jit(const struct sw_profile *profile,
                                      const struct sw_filter *filter);
struct sw_findings sw_findings_of_forest(const struct sw_jit_forest *forest);

struct sw_findings sw_findings_of_dump(const struct sw_dump *dump);
void sw_findings_free(struct sw_findings *findings);
