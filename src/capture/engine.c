#include "capture/engine.h"

#include <string.h>

static const struct sw_engine *const engines[] = {&sw_pause_engine, &sw_peek_engine,
                                                  &sw_signal_engine};

const char *sw_engine_name(size_t index)
{
    return index < SW_COUNT(engines) ? engines[index]->name : NULL;
}

bool sw_engine_needs_board(const char *name)
{
    const struct sw_engine *engine = sw_engine_find(name);
    return engine && engine->needs_board;
}

const struct sw_engine *sw_engine_find(const char *name)
{
    for (size_t i = 0; i < SW_COUNT(engines); i++)
        if (!name || strcmp(name, engines[i]->name) == 0)
            return engines[i];
    return NULL;
}
