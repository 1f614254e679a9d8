/* Lists what is in a target's tuples, lists, sets, frozensets and deques, and their subclasses. */
#pragma once

#include "vm/cpython/types.h"

typedef SW_VECTOR(uint64_t) sw_cpython_objects;

/* Each adds the first `limit` elements, or those that can be read, in the order of iteration, and
 * returns how many the container says that it has. The first takes anything; the others trust that
 * the object is of their type. Only the first 1,048,576 places of a set's table are looked at. */
uint64_t sw_cpython_elements(struct sw_cpython_heap *heap, uint64_t container, size_t limit,
                             sw_cpython_objects *elements);
uint64_t sw_cpython_set_elements(struct sw_cpython_heap *heap, uint64_t set, size_t limit,
                                 sw_cpython_objects *elements);
uint64_t sw_cpython_deque_elements(struct sw_cpython_heap *heap, uint64_t deque, size_t limit,
                                   sw_cpython_objects *elements);

/* Adds an array of words, and returns whether all of it could be read. */
bool sw_cpython_add_words(struct sw_cpython_heap *heap, uint64_t address, size_t count,
                          sw_cpython_objects *words);
