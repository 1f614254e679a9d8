/* Looks into a target's dicts, modules and instances, which may be changing meanwhile.
 *
 * Objects are addresses, and zero is "absent or unreadable", as an argument too. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "vm/cpython/types.h"

struct sw_cpython_item {
    uint64_t hash; /* zero in dicts that have only strings as keys and store none */
    uint64_t key, value;
    uint64_t entry; /* where the hash is, or else the key */
    uint64_t slot;  /* where the value is */
};

struct sw_cpython_items {
    SW_VECTOR(struct sw_cpython_item) all;
    size_t limit;  /* the caller's: if nonzero, no more than so many are wanted */
    bool has_more; /* some were left out, or could not be read */
};

/* Both add to `items` in the dict's order, and look at no more than 262,144 entries. Attributes in
 * __slots__ are not included: see sw_cpython_own_members. */
void sw_cpython_dict_items(struct sw_cpython_heap *heap, uint64_t dict,
                           struct sw_cpython_items *items);
void sw_cpython_attributes(struct sw_cpython_heap *heap, uint64_t instance,
                           struct sw_cpython_items *items);

/* Like sw_cpython_dict_items, for an object that is laid out as a dict whatever its type says. */
void sw_cpython_table_items(struct sw_cpython_heap *heap, uint64_t dict,
                            struct sw_cpython_items *items);

/* A dict's items by hash, for many lookups in a dict that seldom changes. Zeroed, it is empty. */
struct sw_cpython_index {
    uint64_t dict, keys;
    struct sw_cpython_items items;
    struct sw_map by_hash; /* index + 1 */
};

void sw_cpython_index_fill(struct sw_cpython_heap *heap, uint64_t dict,
                           struct sw_cpython_index *index);

/* The value under a hash, if the dict still has it where it was. */
uint64_t sw_cpython_index_get(struct sw_cpython_heap *heap, const struct sw_cpython_index *index,
                              uint64_t hash);

void sw_cpython_index_free(struct sw_cpython_index *index);

/* An ASCII key. Keep it between lookups: it remembers which object spelt it last. */
struct sw_cpython_key {
    const char *text;
    uint64_t object;
};

uint64_t sw_cpython_dict_get_by_key(struct sw_cpython_heap *heap, uint64_t dict,
                                    struct sw_cpython_key *key);

/* An attribute of an instance or a module itself, not of its class: from its dict, its inline
 * values, its __slots__, or a C type's members that are objects. */
uint64_t sw_cpython_attribute_by_key(struct sw_cpython_heap *heap, uint64_t instance,
                                     struct sw_cpython_key *key);

/* The same two, for a name that is seldom asked for. */
static inline uint64_t sw_cpython_dict_get(struct sw_cpython_heap *heap, uint64_t dict,
                                           const char *name)
{
    return sw_cpython_dict_get_by_key(heap, dict, &(struct sw_cpython_key){.text = name});
}

static inline uint64_t sw_cpython_attribute(struct sw_cpython_heap *heap, uint64_t instance,
                                            const char *name)
{
    return sw_cpython_attribute_by_key(heap, instance, &(struct sw_cpython_key){.text = name});
}
