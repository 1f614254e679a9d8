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

/* Equal for all the places in one function. */
static uint64_t function_key(const struct sw_place *place)
{
    uint64_t start = place->kind == SW_PLACE_NATIVE ? place->where - place->into_function : 0;
    const uint64_t identity[] = {place->kind, place->owner, start};
    return sw_hash_bytes(identity, sizeof identity);
}

/* The heaviest line of a function that has half of the parent's weight, or zero. */
static uint32_t heavy_child(const struct sw_weighed_place *nodes, uint32_t parent)
{
    struct sw_map weights = {0}; /* by function */
    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling) {
        uint64_t key = function_key(&nodes[child].place);
        if (nodes[child].weight)
            sw_map_put(&weights, key, sw_map_get(&weights, key) + nodes[child].weight);
    }
    uint32_t heaviest = 0;
    for (uint32_t child = nodes[parent].first_child; child; child = nodes[child].next_sibling)
        if (2 * sw_map_get(&weights, function_key(&nodes[child].place)) >= nodes[parent].weight &&
            (!heaviest || nodes[child].weight > nodes[heaviest].weight))
            heaviest = child;
    sw_map_free(&weights);
    return heaviest;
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
