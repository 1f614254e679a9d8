#include "vm/cpython/steps.h"

#include "vm/cpython/instance.h"
#include "vm/cpython/names.h"

/* Every loop runs each step inside a contextvars.Context, and a thread's state counts how often it
 * has entered or left one. That holds for uvloop too, which has no Python frames of its own. */
uint64_t sw_cpython_step_number(struct sw_vm *vm, struct sw_vm_thread *thread, uint64_t *memo)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    const struct sw_cpython_layout *layout = &python->runtime.layout;
    const __typeof__(layout->thread) *at = &layout->thread;
    struct sw_reader *reader = &python->heap.memory->reader;
    uint8_t bytes[SW_CPYTHON_STRUCT_LIMIT + 8];
    size_t size = SW_MAX(SW_MAX(at->context_version, at->tid), at->top) + 8;
    if (*memo && sw_read(reader, *memo, bytes, size) &&
        sw_load_int(bytes, at->tid) == thread->tid &&
        sw_cpython_state_is_busy(
            layout,
            &(struct sw_cpython_state){.address = *memo, .top = sw_load_word(bytes, at->top)}))
        return sw_load_word(bytes, at->context_version);
    struct sw_cpython_state states[SW_STATES_PER_THREAD];
    size_t count = sw_cpython_states(python, reader, thread, states);
    *memo = count == 1 ? states->address : 0;
    return count ? sw_read_word(reader, states->address + at->context_version) : 0;
}

struct search {
    struct sw_cpython_walk walk;
    const struct sw_codes *codes;
    bool is_decided, is_in_step;
};

enum meaning {
    MEANS_NOTHING,
    MEANS_STEP,
    MEANS_LOOP,
    MEANS_LOOP_IN_C, /* so that any newer frame is in a step */
};

static const struct {
    const char *name_end, *in_file;
    enum meaning meaning;
} landmarks[] = {
    {"Handle._run", "asyncio", MEANS_STEP},     {"._run_once", "", MEANS_LOOP},
    {".run_forever", "", MEANS_LOOP},           {".run_until_complete", "", MEANS_LOOP},
    {"Runner.run", "asyncio", MEANS_LOOP_IN_C},
};

static enum meaning meaning_of(const struct sw_code *code)
{
    if (code->is_coroutine)
        return MEANS_STEP;
    for (size_t i = 0; i < SW_COUNT(landmarks); i++)
        if (sw_name_ends_with(code->function->name, landmarks[i].name_end) &&
            strstr(code->function->file, landmarks[i].in_file))
            return landmarks[i].meaning;
    return MEANS_NOTHING;
}

/* The newest frame that means anything decides. Sampling has loaded their code. */
static bool inspect(struct sw_cpython_walk *walk, struct sw_cpython_frame *frame)
{
    struct search *search = (struct search *)walk;
    const struct sw_code *code = sw_codes_get(search->codes, frame->code);
    enum meaning meaning = code ? meaning_of(code) : MEANS_NOTHING;
    search->is_in_step = meaning == MEANS_STEP || (meaning == MEANS_LOOP_IN_C && walk->depth);
    search->is_decided = meaning != MEANS_NOTHING;
    return !search->is_decided;
}

bool sw_cpython_is_in_step(struct sw_vm *vm, struct sw_vm_thread *thread, bool *answer)
{
    struct sw_cpython *python = sw_cpython_of(vm);
    struct sw_reader *reader = &python->heap.memory->reader;
    struct sw_cpython_state states[SW_STATES_PER_THREAD];
    if (!sw_cpython_states(python, reader, thread, states))
        return false;
    struct sw_vm_frame frames[2];
    struct sw_vm_stack stack = {.frames = frames, .capacity = SW_COUNT(frames)};
    struct search search = {
        .walk = {.layout = &python->runtime.layout, reader, &stack, .inspect = inspect},
        .codes = &python->codes,
    };
    bool is_whole = sw_cpython_walk_state(&search.walk, states);
    *answer = search.is_in_step;
    return is_whole || search.is_decided;
}
