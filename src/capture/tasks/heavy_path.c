#include "capture/tasks/heavy_path.h"

enum {
    NODE_LIMIT = 1 << 16, /* beyond it, a stack counts for as much of it as is known */
};

void sw_heavy_path_add(struct sw_heavy_path *path, const sw_places *stack, uint64_t weight)
{
    if (!path->nodes.count)
        SW_VECTOR_PUSH(&path->nodes, (struct sw_weighed_place){0});
    uint32_t parent = 0;
    path->nodes.items[0].weight += weight;
    SW_VECTOR_EACH (place, stack) {
        uint64_t key = sw_hash_bytes(place, sizeof *place) + sw_hash_word(parent);
        uint32_t node = sw_map_get(&path->children, key);
        if (!node && path->nodes.count == NODE_LIMIT)
            return;
        if (!node) {
            node = path->nodes.count;
            SW_VECTOR_PUSH(&path->nodes, (struct sw_weighed_place){
                                             *place, 0, 0, path->nodes.items[parent].first_child});
            path->nodes.items[parent].first_child = node;
            sw_map_put(&path->children, key, node);
        }
        path->nodes.items[node].weight += weight;
        parent = node;
    }
}

static bool in_same_function(const struct sw_place *a, const struct sw_place *b)
{
    return a->kind == b->kind && a->owner == b->owner &&
           (a->kind != SW_PLACE_NATIVE ||
            a->where - a->into_function == b->where - b->into_function);
}

/* Or zero. */
static uint32_t heavy_child(const struct sw_weighed_place *nodes, uint32_t parent)
{
    uint32_t heaviest = nodes[parent].first_child;
    for (uint32_t child = heaviest; child; child = nodes[child].next_sibling)
        heaviest = nodes[child].weight > nodes[heaviest].weight ? child : heaviest;
    uint64_t weight = 0;
    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
        if (in_same_function(&nodes[child].place, &nodes[heaviest].place))
            weight += nodes[child].weight;
    return 2 * weight >= nodes[parent].weight ? heaviest : 0;
}

sw_places sw_heavy_path_find(const struct sw_heavy_path *path)
{
    sw_places places = {0};
    for (uint32_t node = 0; path->nodes.count && (node = heavy_child(path->nodes.items, node));)
        SW_VECTOR_PUSH(&places, path->nodes.items[node].place);
    return places;
}

void sw_heavy_path_free(struct sw_heavy_path *path)
{
    SW_VECTOR_FREE(&path->nodes);
    sw_map_free(&path->children);
}
