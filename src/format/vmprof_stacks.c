/* What the slots of a vmprof sample mean: ids, (line, id) pairs, or PyPy's (tag, value) pairs. */
#include "format/vmprof.h"

#include "profile/markers.h"

enum tag {
    TAG_INTERPRETED = 1,
    TAG_BLACKHOLE = 2,
    TAG_COMPILED = 3,
    TAG_COMPILING = 4,
    TAG_COLLECTOR = 5,
    TAG_MACHINE_CODE = 6,
    TAG_NATIVE = 7,
};

struct step {
    uint64_t id, line;
    uint32_t stack;
};

struct resolver {
    struct sw_profile *profile;
    struct sw_legend *legend;
    bool has_lines;
    SW_VECTOR(struct step) path; /* of the last stack, which the next one mostly shares */
};

static uint32_t push(struct sw_profile *profile, uint32_t stack, struct sw_frame frame)
{
    return sw_profile_stack(profile, stack, sw_profile_frame(profile, &frame));
}

static struct sw_frame frame_of_id(struct resolver *resolver, uint64_t id, uint64_t line)
{
    struct sw_frame frame = sw_legend_frame(resolver->legend, resolver->profile, id,
                                            id & 1 ? SW_FRAME_NATIVE : SW_FRAME_PYTHON);
    /* An instruction that has no line gives -1. */
    if (resolver->has_lines && frame.file && (line || frame.kind == SW_FRAME_PYTHON))
        frame.line = line <= INT32_MAX ? (int32_t)line : 0;
    return frame;
}

static uint32_t resolve_ids(void *context, const sw_slots *slots)
{
    struct resolver *resolver = context;
    size_t width = 1 + resolver->has_lines;
    uint32_t stack = 0;
    for (size_t depth = 0, i = slots->count / width; i--; depth++) {
        uint64_t line = slots->items[i * width], id = slots->items[i * width + width - 1];
        if (depth >= resolver->path.count || resolver->path.items[depth].id != id ||
            resolver->path.items[depth].line != line) {
            resolver->path.count = depth;
            stack = push(resolver->profile, stack, frame_of_id(resolver, id, line));
            SW_VECTOR_PUSH(&resolver->path, (struct step){id, line, stack});
        }
        stack = resolver->path.items[depth].stack;
    }
    return stack;
}

static struct sw_frame marker(struct sw_profile *profile, const char *name, uint16_t flags)
{
    return (struct sw_frame){
        .name = sw_strings_add(&profile->strings, name), .kind = SW_FRAME_MARKER, .flags = flags};
}

/* Returns false for a pair that is no frame. */
static bool frame_of_pair(struct resolver *resolver, const uint64_t *pair, struct sw_frame *frame)
{
    switch (pair[0]) {
    case TAG_INTERPRETED:
    case TAG_BLACKHOLE:
    case TAG_COMPILED:
    case TAG_NATIVE:
        *frame = sw_legend_frame(resolver->legend, resolver->profile, pair[1],
                                 pair[0] == TAG_NATIVE ? SW_FRAME_NATIVE : SW_FRAME_PYTHON);
        frame->flags |= pair[0] == TAG_COMPILED ? SW_FRAME_COMPILED : 0;
        return true;
    case TAG_COMPILING:
        *frame = marker(resolver->profile, SW_MARKER_COMPILING, 0);
        return true;
    case TAG_COLLECTOR:
        *frame = marker(resolver->profile, SW_MARKER_COLLECTOR, SW_FRAME_COLLECTOR);
        return true;
    default:
        return false;
    }
}

/* A function that went from the interpreter into machine code is listed under both tags. */
static bool is_listed_again(const uint64_t *pair)
{
    const uint64_t *inner = pair - 2;
    return pair[0] == TAG_INTERPRETED && inner[0] == TAG_COMPILED && inner[1] == pair[1];
}

static uint32_t resolve_tags(void *context, const sw_slots *slots)
{
    struct resolver *resolver = context;
    uint32_t stack = 0;
    for (size_t i = slots->count / 2; i--;) {
        const uint64_t *pair = &slots->items[2 * i];
        struct sw_frame frame;
        if (pair[0] == TAG_MACHINE_CODE)
            stack = sw_profile_stack(resolver->profile, stack,
                                     sw_profile_jit_address(resolver->profile, pair[1]));
        else if (!(i && is_listed_again(pair)) && frame_of_pair(resolver, pair, &frame))
            stack = push(resolver->profile, stack, frame);
    }
    return stack;
}

void sw_vmprof_resolve(struct sw_raw_stacks *stacks, struct sw_legend *legend, unsigned mode,
                       struct sw_reading *reading)
{
    struct resolver resolver = {reading->profile, legend, .has_lines = mode & SW_VMPROF_LINES};
    sw_raw_stacks_resolve(stacks, reading, mode & SW_VMPROF_TAGS ? resolve_tags : resolve_ids,
                          &resolver);
    SW_VECTOR_FREE(&resolver.path);
}
