/* One HTML file that needs nothing else: the script and styles of web/, and the data that they
 * show. web/model/types.js describes the data. */
#pragma once

#include "base/output.h"
#include "profile/filter.h"

/* Data (format/html.h) may follow the first step, and more members of the facts' JSON object the
 * second. `kind` is "profile", "diff" or "jit", and `title` is printable. */
void sw_page_begin(const char *title, struct sw_output *output);
void sw_page_begin_facts(const char *kind, const char *title, struct sw_output *output);
void sw_page_end(struct sw_output *output);

/* Data too large for the facts: the JSON that `write` makes, compressed, for the script to read
 * when it needs it. */
void sw_page_write_json(const char *id, void (*write)(const void *context, struct sw_output *),
                        const void *context, struct sw_output *output);

/* Everything in the recording. The filter says only which view it opens with. */
void sw_page_write_profile(const struct sw_profile *profile, const struct sw_filter *filter,
                           struct sw_output *output);

/* The same page, but it opens with the traces of one of the profile's JIT logs. */
struct sw_jit_page {
    const struct sw_profile *profile; /* it need have nothing but the log */
    struct sw_filter filter;
    const char *title; /* printable */
    size_t log;
    const bool *picked; /* a flag for each trace, or NULL for all */
};

void sw_page_write_jit(const struct sw_jit_page *page, struct sw_output *output);
