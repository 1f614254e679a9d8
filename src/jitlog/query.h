/* Queries that pick traces, such as `loops & !op("call") & hot(1000)`. They are parsed, never run.
 */
#pragma once

#include "base/error.h"
#include "jitlog/forest.h"

struct sw_jit_query;

/* NULL for a wrong query. The error then has three lines: the cause, the query and a pointer. */
struct sw_jit_query *sw_jit_query_parse(const char *text, struct sw_error *error);

/* A flag for each trace, for the caller to free. No query picks all. */
bool *sw_jit_query_pick(const struct sw_jit_query *query, const struct sw_jit_forest *forest);

/* Whether it has hot(). The query may be NULL. */
bool sw_jit_query_needs_counters(const struct sw_jit_query *query);

void sw_jit_query_free(struct sw_jit_query *query);
