#include "capture/naming/namer.h"

#include "profile/markers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Our own Python package, and its module that calls the library. */
#define OWN_PACKAGE "stackweave/"
#define OWN_BINDING OWN_PACKAGE "_library.py"

/* Between two trims. A program's imports bring thousands at once, from all of its libraries. */
enum {
    NEW_PLACES_WORTH_IT = 32,
    NEW_PLACES_AT_MOST = 256,
};

static const struct {
    const char *name;
    uint16_t flags;
} markers[] = {
    [SW_MARK_VM_CUT] = {"[frames cut]", 0},
    [SW_MARK_CUT] = {SW_MARKER_CUT, SW_FRAME_FOR_NATIVE},
    [SW_MARK_GAP] = {SW_MARKER_GAP, SW_FRAME_FOR_NATIVE},
    [SW_MARK_GENERATED] = {SW_MARKER_GENERATED, SW_FRAME_FOR_NATIVE},
    [SW_MARK_UNSTOPPED] = {SW_MARKER_UNSTOPPED, SW_FRAME_FOR_NATIVE},
    [SW_MARK_COLLECTOR] = {SW_MARKER_COLLECTOR, SW_FRAME_COLLECTOR},
    [SW_MARK_TRACING] = {SW_MARKER_TRACING, 0},
    [SW_MARK_COMPILING] = {SW_MARKER_COMPILING, 0},
    [SW_MARK_BLACKHOLE] = {SW_MARKER_BLACKHOLE, 0},
    [SW_MARK_UNSAMPLED] = {"[between samples]", 0},
    [SW_MARK_UNTAKEN] = {"[stack not taken]", 0},
    [SW_MARK_UNSEEN] = {"[a thread that was not seen]", 0},
    [SW_MARK_OURS] = {"[the profiler, or a thread that was not seen]", 0},
};

static uint32_t intern(struct sw_namer *namer, const char *text)
{
    return sw_strings_add(&namer->profile->strings, text);
}

void sw_namer_add_file(struct sw_namer *namer, struct sw_event *event)
{
    const char *path = event->file.path;
    struct sw_names *names =
        event->file.is_image
            ? sw_names_open_view(&event->file.view, NULL, -1)
            : sw_names_open_view(&event->file.view, path,
                                 sw_sources_root(&namer->sources, event->file.pid));
    SW_VECTOR_PUSH(&namer->files,
                   (struct sw_named_file){names, intern(namer, basename(path)), NULL});
}

void sw_namer_add_vm(struct sw_namer *namer, const struct sw_event *event)
{
    namer->files.items[event->id].role = event->role;
}

void sw_namer_add_function(struct sw_namer *namer, const struct sw_event *event)
{
    const char *file = event->function.file;
    if (event->function.first_line == SW_KERNEL_FIRST_LINE && !event->function.pid) {
        SW_VECTOR_PUSH(&namer->functions, (struct sw_frame){
                                              .name = intern(namer, event->function.name),
                                              .library = intern(namer, file),
                                              .kind = SW_FRAME_NATIVE,
                                              .flags = SW_FRAME_KERNEL,
                                          });
        return;
    }
    struct sw_source source = sw_sources_describe(&namer->sources, event->function.pid, file);
    uint16_t flags = source.is_library ? SW_FRAME_LIBRARY : 0;
    if (strncmp(source.short_path, OWN_PACKAGE, strlen(OWN_PACKAGE)) == 0)
        flags |= SW_FRAME_INTERNAL;
    if (namer->source)
        sw_sources_locate(&namer->sources, event->function.pid, event->function.owner,
                          namer->profile, intern(namer, file));
    SW_VECTOR_PUSH(&namer->functions, (struct sw_frame){
                                          .name = intern(namer, event->function.name),
                                          .file = intern(namer, file),
                                          .short_file = intern(namer, source.short_path),
                                          .first_line = event->function.first_line,
                                          .kind = SW_FRAME_PYTHON,
                                          .flags = flags,
                                      });
}

static void add_frame(struct sw_namer *namer, const struct sw_frame *frame)
{
    SW_VECTOR_PUSH(&namer->frames, sw_profile_frame(namer->profile, frame));
}

static bool is_hidden(const struct sw_named_file *file, enum sw_zone zone, const char *function)
{
    if (zone == SW_ZONE_OUTSIDE || zone == SW_ZONE_HIDDEN)
        return zone == SW_ZONE_HIDDEN;
    enum sw_vm_role role = function && file->role ? file->role(function) : SW_ROLE_SUPPORT;
    return zone == SW_ZONE_LEAF ? role == SW_ROLE_PLUMBING : role != SW_ROLE_WORKER;
}

static void add_native_frame(struct sw_namer *namer, const struct sw_named_file *file,
                             const struct sw_name *name, uint16_t flags)
{
    add_frame(namer, &(struct sw_frame){
                         .name = intern(namer, name->function),
                         .file = intern(namer, name->file),
                         .short_file = name->file ? intern(namer, basename(name->file)) : 0,
                         .library = file->library,
                         .line = name->line,
                         .first_line = name->first_line,
                         .kind = SW_FRAME_NATIVE,
                         .flags = flags | (name->is_wrapper ? SW_FRAME_WRAPPER : 0),
                     });
}

static void name_native(struct sw_namer *namer, const struct sw_place *place)
{
    const struct sw_named_file *file = &namer->files.items[place->owner];
    const char *symbol = sw_names_symbol(file->names, place->where);
    uint16_t flags = is_hidden(file, place->zone, symbol) ? SW_FRAME_INTERNAL : 0;
    struct sw_name found[SW_INLINE_DEPTH_LIMIT];
    found[0] = (struct sw_name){.function = symbol};
    size_t count = symbol != NULL;
    /* Debug information is slow and large, and is spared for frames that nobody will see. */
    if (!flags || namer->internals)
        count = sw_names_at(file->names, place->where, found);
    char offset[24];
    if (!count) {
        snprintf(offset, sizeof offset, "0x%" PRIx64, place->where - place->into_function);
        found[0] = (struct sw_name){.function = offset};
    }
    add_native_frame(namer, file, &found[0], flags);
    for (size_t i = 1; i < count; i++)
        add_native_frame(
            namer, file, &found[i],
            SW_FRAME_INLINED | flags |
                (is_hidden(file, place->zone, found[i].function) ? SW_FRAME_INTERNAL : 0));
}

static const struct sw_named_place *name_place(struct sw_namer *namer, const struct sw_place *place)
{
    uint64_t key = sw_hash_bytes(place, sizeof *place);
    for (size_t number; (number = sw_map_get(&namer->place_index, key)); key++)
        if (memcmp(&namer->places.items[number - 1].place, place, sizeof *place) == 0)
            return &namer->places.items[number - 1];

    size_t first = namer->frames.count;
    if (place->kind == SW_PLACE_NATIVE) {
        name_native(namer, place);
    } else if (place->kind == SW_PLACE_VM) {
        struct sw_frame frame = namer->functions.items[place->owner];
        frame.line = (int32_t)place->where;
        frame.flags |= place->into_function;
        add_frame(namer, &frame);
        sw_source_lines_add(&namer->sources.lines, namer->profile, &frame);
    } else if (place->owner == SW_MARK_KERNEL) {
        add_frame(namer, &namer->functions.items[place->where]);
    } else if (place->owner == SW_MARK_JIT_CODE) {
        SW_VECTOR_PUSH(&namer->frames, sw_profile_jit_address(namer->profile, place->where));
    } else if (place->owner == SW_MARK_ADDRESS) {
        SW_AUTO_FREE char *address = sw_format_text("0x%" PRIx64, place->where);
        add_frame(namer,
                  &(struct sw_frame){.name = intern(namer, address), .kind = SW_FRAME_NATIVE});
    } else {
        add_frame(namer, &(struct sw_frame){.name = intern(namer, markers[place->owner].name),
                                            .kind = SW_FRAME_MARKER,
                                            .flags = markers[place->owner].flags});
    }
    SW_VECTOR_PUSH(&namer->places,
                   (struct sw_named_place){*place, first, namer->frames.count - first});
    sw_map_put(&namer->place_index, key, namer->places.count);
    return &namer->places.items[namer->places.count - 1];
}

/* A wrapper and the body that it calls are one function to whoever wrote it. */
static uint32_t push(struct sw_profile *profile, uint32_t caller, uint32_t frame)
{
    if (caller) {
        struct sw_stack top = profile->stacks.items[caller - 1];
        const struct sw_frame *outer = &profile->frames.items[top.frame];
        if (outer->flags & SW_FRAME_WRAPPER && outer->name == profile->frames.items[frame].name)
            caller = top.caller;
    }
    return sw_profile_stack(profile, caller, frame);
}

static bool ends_in_own_binding(const struct sw_profile *profile, uint32_t stack)
{
    if (!stack)
        return false;
    const struct sw_frame *frame = &profile->frames.items[profile->stacks.items[stack - 1].frame];
    return frame->kind == SW_FRAME_PYTHON && frame->flags & SW_FRAME_INTERNAL &&
           strcmp(sw_strings_get(&profile->strings, frame->short_file), OWN_BINDING) == 0;
}

uint32_t sw_namer_extend(struct sw_namer *namer, uint32_t caller, const struct sw_place *place)
{
    if (place->kind != SW_PLACE_VM && !namer->internals &&
        ends_in_own_binding(namer->profile, caller))
        return caller;
    if (namer->places.count >= namer->places_at_trim + NEW_PLACES_AT_MOST)
        sw_namer_trim(namer);
    const struct sw_named_place *named = name_place(namer, place);
    for (uint32_t i = 0; i < named->count; i++)
        caller = push(namer->profile, caller, namer->frames.items[named->first + i]);
    return caller;
}

void sw_namer_trim(struct sw_namer *namer)
{
    sw_source_lines_unload(&namer->sources.lines);
    if (namer->places.count < namer->places_at_trim + NEW_PLACES_WORTH_IT)
        return;
    namer->places_at_trim = namer->places.count;
    SW_VECTOR_EACH (file, &namer->files)
        sw_names_trim(file->names);
}

void sw_namer_free(struct sw_namer *namer)
{
    SW_VECTOR_EACH (file, &namer->files)
        sw_names_close(file->names);
    SW_VECTOR_FREE(&namer->files);
    SW_VECTOR_FREE(&namer->functions);
    SW_VECTOR_FREE(&namer->places);
    SW_VECTOR_FREE(&namer->frames);
    sw_map_free(&namer->place_index);
    sw_sources_free(&namer->sources);
}
