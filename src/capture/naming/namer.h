/* Gives names to places: turns them into a profile's frames, each only once. */
#pragma once

#include "binary/names.h"
#include "capture/events.h"
#include "capture/naming/sources.h"

struct sw_named_file {
    struct sw_names *names;
    uint32_t library;
    enum sw_vm_role (*role)(const char *function); /* if it holds a VM */
};

struct sw_named_place {
    struct sw_place place;
    uint32_t first, count; /* in `frames`: more than one where functions were inlined */
};

/* Set the first three members of a zeroed one. */
struct sw_namer {
    struct sw_profile *profile;
    bool internals;
    bool source; /* the profile gets the text of each Python line that is named */
    SW_VECTOR(struct sw_named_file) files;
    SW_VECTOR(struct sw_frame) functions;
    SW_VECTOR(struct sw_named_place) places;
    SW_VECTOR(uint32_t) frames;
    struct sw_map place_index;
    size_t places_at_trim;
    struct sw_sources sources;
};

void sw_namer_add_file(struct sw_namer *namer, struct sw_event *event);
void sw_namer_add_vm(struct sw_namer *namer, const struct sw_event *event);
void sw_namer_add_function(struct sw_namer *namer, const struct sw_event *event);

/* The profile's stack that is `caller` and then the frames of `place`. */
uint32_t sw_namer_extend(struct sw_namer *namer, uint32_t caller, const struct sw_place *place);

/* Gives back the memory that naming new places took. */
void sw_namer_trim(struct sw_namer *namer);
void sw_namer_free(struct sw_namer *namer);
