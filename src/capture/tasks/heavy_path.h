/* Finds the one stack that best stands for many: where most of the time went, as deep as that
 * can be said. */
#pragma once

#include "base/map.h"
#include "capture/events.h"

struct sw_weighed_place {
    struct sw_place place;
    uint64_t weight;
    uint32_t first_child, next_sibling; /* zero for none, as 0 is the root */
};

/* A zeroed one is empty. */
struct sw_heavy_path {
    SW_VECTOR(struct sw_weighed_place) nodes;
    struct sw_map children;
};

void sw_heavy_path_add(struct sw_heavy_path *path, const sw_places *stack, uint64_t weight);

/* Goes on into a function for as long as that has half of its caller's weight, by its heaviest
 * line. The caller frees the result. */
sw_places sw_heavy_path_find(const struct sw_heavy_path *path);

void sw_heavy_path_free(struct sw_heavy_path *path); /* leaves it empty and usable */
