/* A libFuzzer target for the queries of `jit`. A right one must pick the opposite of its negation,
 * and a wrong one must be pointed at. */
#include "jitlog/query.h"
#include "jitlog/reader.h"

#include <string.h>

/* A loop with one operation at a merge point, a counter, and a function's entry that is aborted. */
static const char log_bytes[] = "\x1e\4\0\1\0\0\0\0"
                                "\x12\1\0\0\0\7\0\0\0int_add"
                                "\x1b\1\0\0\0\4\0\0\0loop\0\0\0\0\0\0\0\0"
                                "\x17\1\0\0\0"
                                "\x1d\2\0\1s\x08s"
                                "\x1f\xff\4\0\0\0a.py\xff\4\0\0\0main"
                                "\x13\0\0\2\0\0\0i1\0\0\0\0"
                                "\x1c\1\0\0\0e\7\0\0\0\0\0\0\0"
                                "\x1b\2\0\0\0\6\0\0\0bridge\0\0\0\0\0\0\0\0"
                                "\x21\2\0\0\0";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static const struct sw_jit_forest *example(void)
{
    static struct sw_jit_forest forest;
    struct sw_error warning;
    struct sw_bytes log = {(const uint8_t *)log_bytes, sizeof log_bytes - 1};
    if (!forest.version)
        require(sw_jit_read(log, &forest, &warning, NULL) && !warning.message[0]);
    return &forest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SW_AUTO_FREE char *text = sw_format_text("%.*s", (int)size, size ? (const char *)data : "");
    struct sw_error error;
    struct sw_jit_query *query = sw_jit_query_parse(text, &error);
    if (!query) {
        require(error.message[strlen(error.message) - 1] == '^');
        return 0;
    }
    SW_AUTO_FREE char *negated = sw_format_text("!(%s)", text);
    struct sw_jit_query *opposite = sw_jit_query_parse(negated, NULL); /* NULL at a limit */
    SW_AUTO_FREE bool *picked = sw_jit_query_pick(query, example());
    SW_AUTO_FREE bool *others = sw_jit_query_pick(opposite, example());
    for (size_t i = 0; opposite && i < example()->traces.count; i++)
        require(picked[i] != others[i]);
    sw_jit_query_free(opposite);
    sw_jit_query_free(query);
    return 0;
}
