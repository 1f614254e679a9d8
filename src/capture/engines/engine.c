#include "capture/engines/engine.h"

#include "bpf/loader.h"

#include <string.h>

static const struct sw_engine *const engines[] = {&sw_pause_engine, &sw_peek_engine,
                                                  &sw_signal_engine, &sw_bpf_engine};

const char *sw_engine_name(size_t index)
{
    return index < SW_COUNT(engines) ? engines[index]->name : NULL;
}

static const struct sw_engine *find(const char *name)
{
    for (size_t i = 0; name && i < SW_COUNT(engines); i++)
        if (strcmp(name, engines[i]->name) == 0)
            return engines[i];
    return NULL;
}

bool sw_engine_needs_board(const char *name)
{
    const struct sw_engine *engine = find(name);
    return engine && engine->needs_board;
}

const struct sw_engine *sw_engine_choose(const struct sw_recorder_options *options,
                                         struct sw_bpf **bpf, struct sw_error *error)
{
    if (!options->engine) {
        *bpf = sw_bpf_open(options->rate_hz, NULL);
        return *bpf ? &sw_bpf_engine : &sw_pause_engine;
    }
    const struct sw_engine *engine = find(options->engine);
    if (!engine)
        sw_fail(error, "there is no engine named %s", options->engine);
    else if (engine->needs_bpf && !(*bpf = sw_bpf_open(options->rate_hz, error)))
        return NULL;
    return engine;
}
