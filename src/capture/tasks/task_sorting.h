/* Sorts a survey's tasks into kinds: those with the same chain, under the same kind of awaiter. */
#pragma once

#include "base/map.h"
#include "vm/tasks.h"

struct sw_task_kind {
    uint64_t key; /* the same in every survey of one reader */
    const struct sw_vm_task_entry *example;
    uint32_t parent; /* the index + 1 of an earlier kind, or zero */
    uint32_t count;
};

/* A zeroed one is empty. */
struct sw_task_sorting {
    SW_VECTOR(struct sw_task_kind) kinds;
    SW_VECTOR(uint32_t) kind_of; /* for each entry */
};

/* With `by_name`, tasks are of one kind only if their names have the same pattern.
 * Without, those that have further awaiters are kept apart from those that do not. */
void sw_task_sort(struct sw_task_sorting *sorting, const struct sw_vm_survey *survey, bool by_name);
void sw_task_sorting_free(struct sw_task_sorting *sorting);

struct sw_name_pattern {
    char text[128];
};

/* The name with `*` for each number and hexadecimal id; empty for one that asyncio gave. */
struct sw_name_pattern sw_task_name_pattern(const char *name);
