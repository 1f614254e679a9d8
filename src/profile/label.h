/* Frames as views show them. Frames that read the same share one label. */
#pragma once

#include "profile/filter.h"
#include "profile/kernel.h"

enum sw_origin {
    SW_ORIGIN_OWN,     /* the user's Python */
    SW_ORIGIN_LIBRARY, /* anybody else's */
    SW_ORIGIN_NATIVE,
    SW_ORIGIN_MARKER,
    SW_ORIGIN_COUNT,
};

/* Every text is printable (base/text.h), and equal texts are one pointer. */
struct sw_label {
    const char *text;    /* `name (file:line)` */
    const char *name;    /* the function */
    const char *brief;   /* the name, or the whole text for a function without a symbol */
    const char *file;    /* the library, for C without line information */
    const char *library; /* empty but for C */
    int line;            /* or 0 */
    enum sw_origin origin;
};

/* A zeroed table is empty. */
struct sw_labels {
    struct sw_label *items;
    size_t count, capacity;
    struct sw_strings strings;
    struct sw_map index;
};

/* Each returns the label's index. The first makes `text` and `brief` from the rest. */
uint32_t sw_labels_add(struct sw_labels *labels, struct sw_label label);
uint32_t sw_labels_frame(struct sw_labels *labels, const struct sw_profile *profile,
                         const struct sw_filter *filter, const struct sw_frame *frame);
uint32_t sw_labels_marker(struct sw_labels *labels, const char *name);

static inline bool sw_label_has_symbol(const struct sw_label *label)
{
    return label->brief == label->name;
}

static inline bool sw_label_is_kernel(const struct sw_label *label)
{
    return sw_library_is_kernel(label->library);
}

/* `<module>`, `<lambda>` and the like, which say nothing without their file. */
static inline bool sw_label_is_anonymous(const struct sw_label *label)
{
    return label->origin <= SW_ORIGIN_LIBRARY && label->name[0] == '<';
}

/* "python", "library", "native" or "marker". */
const char *sw_origin_name(enum sw_origin origin);

void sw_labels_free(struct sw_labels *labels);
