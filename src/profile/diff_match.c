#include "profile/diff_match.h"

#include "profile/function_name.h"

#include <string.h>

/* An offset means nothing in another build, so all of a library's count as one. */
#define NO_SYMBOL "[no symbol]"

enum {
    MOST_FOLDERS = 24 /* of a path's end that are compared */
};

/* Texts are numbers in the matcher's table. */
struct function {
    const struct sw_frame *frame;
    enum sw_side side;
    uint32_t name, bare_name; /* the second without its class */
    uint32_t path;            /* the file, or else the library */
    uint32_t place;           /* the longest end of that which the other side has too */
    uint32_t leader;          /* the function whose label it takes, + 1; 0 until it is paired */
};

struct matcher {
    const struct sw_profile *profiles;
    struct sw_strings texts;
    SW_VECTOR(struct function) functions;
    struct sw_map indexes[SW_SIDE_COUNT]; /* (name, path) to function + 1 */
    struct sw_map endings[SW_SIDE_COUNT]; /* of its paths, by hash: an `enum ending` */
};

enum ending {
    ENDING_PART = 1,
    ENDING_WHOLE,
};

static bool lacks_symbol(const struct sw_profile *profile, const struct sw_frame *frame)
{
    return frame->kind == SW_FRAME_NATIVE &&
           sw_name_is_address(sw_strings_get(&profile->strings, frame->name));
}

static uint32_t add_path(struct matcher *matcher, const char *path)
{
    SW_AUTO_FREE char *plain = sw_copy_text(path);
    for (char *slash = plain; (slash = strchr(slash, '\\'));)
        *slash = '/';
    return sw_strings_add(&matcher->texts, plain);
}

/* Returns the function's index. */
static uint32_t add_function(struct matcher *matcher, enum sw_side side,
                             const struct sw_frame *frame)
{
    const struct sw_profile *profile = &matcher->profiles[side];
    bool is_nameless = lacks_symbol(profile, frame);
    uint32_t path = frame->file && !is_nameless ? frame->file : frame->library;
    uint64_t key = (uint64_t)(is_nameless ? UINT32_MAX : frame->name) << 32 | path;
    if (!sw_map_get(&matcher->indexes[side], key)) {
        const char *name = is_nameless ? NO_SYMBOL : sw_strings_get(&profile->strings, frame->name);
        const char *dot = frame->kind == SW_FRAME_PYTHON ? strrchr(name, '.') : NULL;
        SW_VECTOR_PUSH(&matcher->functions,
                       (struct function){
                           .frame = frame,
                           .side = side,
                           .name = sw_strings_add(&matcher->texts, name),
                           .bare_name = sw_strings_add(&matcher->texts, dot ? dot + 1 : name),
                           .path = add_path(matcher, sw_strings_get(&profile->strings, path)),
                       });
        sw_map_put(&matcher->indexes[side], key, matcher->functions.count);
    }
    return sw_map_get(&matcher->indexes[side], key) - 1;
}

/* Fills in the ends of a path, from its base name outwards, and returns how many. */
static size_t find_endings(const char *path, const char **endings)
{
    size_t count = 0;
    for (size_t i = strlen(path); i-- > 0 && count < MOST_FOLDERS;)
        if (!i || path[i - 1] == '/')
            endings[count++] = path + i;
    return count;
}

static uint64_t hash_text(const char *text)
{
    return sw_hash_bytes(text, strlen(text));
}

static void note_endings(struct matcher *matcher, const struct function *function)
{
    const char *path = sw_strings_get(&matcher->texts, function->path), *endings[MOST_FOLDERS];
    struct sw_map *known = &matcher->endings[function->side];
    for (size_t i = find_endings(path, endings); i-- > 0;)
        if (endings[i] == path || !sw_map_get(known, hash_text(endings[i])))
            sw_map_put(known, hash_text(endings[i]),
                       endings[i] == path ? ENDING_WHOLE : ENDING_PART);
}

/* Two packages may each have a `core.py`, so a library's file must agree from its package down,
 * unless the other side knows no more of it. */
static uint32_t find_place(struct matcher *matcher, const struct function *function)
{
    const struct sw_frame *frame = function->frame;
    const char *path = sw_strings_get(&matcher->texts, function->path), *endings[MOST_FOLDERS];
    const char *in_package =
        sw_strings_get(&matcher->profiles[function->side].strings, frame->short_file);
    size_t shortest = frame->flags & SW_FRAME_LIBRARY ? strlen(in_package) : 0;
    for (size_t i = find_endings(path, endings); i-- > 0;) {
        enum ending other = sw_map_get(&matcher->endings[!function->side], hash_text(endings[i]));
        if (other == ENDING_WHOLE || (other && strlen(endings[i]) >= shortest))
            return sw_strings_add(&matcher->texts, endings[i]);
    }
    return function->path;
}

/* Each is tried on the functions that those before it left. */
static const struct rule {
    bool by_bare_name; /* one side does not know classes, as before Python 3.11 */
    bool anywhere;     /* the file was renamed, or the library has a new version */
} rules[] = {{false, false}, {true, false}, {false, true}, {true, true}};

/* Functions that a rule cannot tell apart. */
struct group {
    uint32_t counts[SW_SIDE_COUNT], members[SW_SIDE_COUNT];
};

static bool may_pair(const struct matcher *matcher, const struct function *function,
                     struct rule rule)
{
    if (function->leader)
        return false;
    return !rule.anywhere || (!(function->frame->flags & SW_FRAME_LIBRARY) &&
                              !lacks_symbol(&matcher->profiles[function->side], function->frame));
}

static uint64_t key_of(const struct function *function, struct rule rule)
{
    uint32_t where = rule.anywhere ? function->frame->kind : function->place;
    return (uint64_t)(rule.by_bare_name ? function->bare_name : function->name) << 32 | where;
}

/* Returns the function + 1 that gives the group its label, or 0 if they are not one function. */
static uint32_t choose_leader(const struct matcher *matcher, struct group group, struct rule rule)
{
    if (!group.counts[SW_SIDE_OLD] || !group.counts[SW_SIDE_NEW])
        return 0;
    bool is_pair = group.counts[SW_SIDE_OLD] == 1 && group.counts[SW_SIDE_NEW] == 1;
    if (rule.anywhere && !is_pair)
        return 0;
    if (!rule.by_bare_name)
        return group.members[SW_SIDE_NEW] + 1;
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        const struct function *function = &matcher->functions.items[group.members[side]];
        if (group.counts[side] == 1 && function->name == function->bare_name)
            return group.members[is_pair ? SW_SIDE_NEW : side] + 1;
    }
    return 0;
}

static void pair_by(struct matcher *matcher, struct rule rule)
{
    SW_AUTO_FREE struct group *groups = sw_alloc(matcher->functions.count, sizeof *groups);
    struct sw_map index = {0};
    SW_VECTOR_EACH (function, &matcher->functions) {
        if (!may_pair(matcher, function, rule))
            continue;
        if (!sw_map_get(&index, key_of(function, rule)))
            sw_map_put(&index, key_of(function, rule), index.count + 1);
        struct group *group = &groups[sw_map_get(&index, key_of(function, rule)) - 1];
        group->counts[function->side]++;
        group->members[function->side] = function - matcher->functions.items;
    }
    SW_VECTOR_EACH (function, &matcher->functions)
        if (may_pair(matcher, function, rule))
            function->leader = choose_leader(
                matcher, groups[sw_map_get(&index, key_of(function, rule)) - 1], rule);
    sw_map_free(&index);
}

static uint32_t label_of(const struct matcher *matcher, const struct function *function,
                         const struct sw_filter *filter, struct sw_labels *labels)
{
    if (function->leader)
        function = &matcher->functions.items[function->leader - 1];
    const struct sw_profile *profile = &matcher->profiles[function->side];
    if (!lacks_symbol(profile, function->frame))
        return sw_labels_frame(labels, profile, filter, function->frame);
    const char *library = sw_strings_get(&profile->strings, function->frame->library);
    return sw_labels_add(labels, (struct sw_label){.name = NO_SYMBOL,
                                                   .file = library,
                                                   .library = library,
                                                   .origin = SW_ORIGIN_NATIVE});
}

void sw_diff_match(const struct sw_profile *profiles, const struct sw_filter *filter,
                   struct sw_labels *labels, uint32_t *const *frame_labels)
{
    struct matcher matcher = {.profiles = profiles};
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++)
        for (size_t i = 0; i < profiles[side].frames.count; i++)
            frame_labels[side][i] = add_function(&matcher, side, &profiles[side].frames.items[i]);
    SW_VECTOR_EACH (function, &matcher.functions)
        note_endings(&matcher, function);
    SW_VECTOR_EACH (function, &matcher.functions)
        function->place = find_place(&matcher, function);
    for (size_t i = 0; i < SW_COUNT(rules); i++)
        pair_by(&matcher, rules[i]);

    SW_AUTO_FREE uint32_t *function_labels = sw_alloc(matcher.functions.count, sizeof(uint32_t));
    for (size_t i = 0; i < matcher.functions.count; i++)
        function_labels[i] = label_of(&matcher, &matcher.functions.items[i], filter, labels);
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        for (size_t i = 0; i < profiles[side].frames.count; i++)
            frame_labels[side][i] = function_labels[frame_labels[side][i]];
        sw_map_free(&matcher.indexes[side]);
        sw_map_free(&matcher.endings[side]);
    }
    SW_VECTOR_FREE(&matcher.functions);
    sw_strings_free(&matcher.texts);
}
