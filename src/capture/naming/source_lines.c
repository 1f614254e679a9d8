#include "capture/naming/source_lines.h"

#include "os/untrusted_file.h"
#include "profile/amount.h"

#include <fnmatch.h>
#include <unistd.h>

enum {
    LOADED_LIMIT = 32 << 20
};

static bool is_python_file(const char *path)
{
    return fnmatch("*.py", path, 0) == 0;
}

void sw_source_lines_locate(struct sw_source_lines *lines, const struct sw_profile *profile,
                            uint32_t file, struct sw_file_scope scope, const char *folder)
{
    const char *path = sw_strings_get(&profile->strings, file);
    if (!*path || *path == '<' || sw_map_get(&lines->by_file, file))
        return;
    char *whole = *path == '/' ? sw_copy_text(path) : sw_format_text("%s/%s", folder, path);
    SW_VECTOR_PUSH(&lines->origins, (struct sw_source_origin){scope, .path = whole});
    sw_map_put(&lines->by_file, file, lines->origins.count);
}

static void load(struct sw_source_lines *lines, struct sw_source_origin *origin)
{
    if (lines->loaded_size > LOADED_LIMIT)
        sw_source_lines_unload(lines);
    SW_AUTO_FD int fd =
        sw_untrusted_open_as(origin->scope.owner, origin->scope.root_fd, origin->path);
    if (fd >= 0)
        origin->file = sw_source_file_read(fd);
    origin->is_loaded = true;
    lines->loaded_size += origin->file.size;
}

void sw_source_lines_add(struct sw_source_lines *lines, struct sw_profile *profile,
                         const struct sw_frame *frame)
{
    size_t number = lines->origins.items ? sw_map_get(&lines->by_file, frame->file) : 0;
    if (!number || frame->line <= 0 || sw_profile_source(profile, frame->file, frame->line))
        return;
    struct sw_source_origin *origin = &lines->origins.items[number - 1];
    if (!origin->is_loaded)
        load(lines, origin);
    /* Code that was made from a template has names that the template lacks. */
    if (is_python_file(origin->path) &&
        !sw_source_file_defines(&origin->file, sw_strings_get(&profile->strings, frame->name),
                                frame->first_line))
        return;
    SW_AUTO_FREE char *text = sw_source_file_line(&origin->file, frame->line);
    if (text)
        sw_profile_add_source(profile,
                              (struct sw_source_line){frame->file, frame->line,
                                                      sw_strings_add(&profile->strings, text)});
}

void sw_source_lines_unload(struct sw_source_lines *lines)
{
    if (!lines->loaded_size)
        return;
    SW_VECTOR_EACH (origin, &lines->origins) {
        /* A file that gave nothing is not tried again. */
        origin->is_loaded &= !origin->file.size;
        sw_source_file_free(&origin->file);
    }
    lines->loaded_size = 0;
}

void sw_source_lines_free(struct sw_source_lines *lines)
{
    SW_VECTOR_EACH (origin, &lines->origins) {
        sw_source_file_free(&origin->file);
        free(origin->path);
    }
    SW_VECTOR_FREE(&lines->origins);
    sw_map_free(&lines->by_file);
}

static int compare_files(const void *left, const void *right)
{
    const struct sw_frame *a = left, *b = right;
    return (a->file > b->file) - (a->file < b->file);
}

void sw_source_lines_from_disk(struct sw_profile *profile)
{
    /* One of our own recordings has all the source that it is meant to have. */
    if (profile->counters.ticks || profile->source_lines.count || !sw_profile_knows_lines(profile))
        return;
    SW_VECTOR(struct sw_frame) frames = {0};
    SW_VECTOR_EACH (frame, &profile->frames)
        if (frame->kind == SW_FRAME_PYTHON &&
            is_python_file(sw_strings_get(&profile->strings, frame->file)))
            SW_VECTOR_PUSH(&frames, *frame);
    /* By file, so that none is read twice. */
    if (frames.count)
        qsort(frames.items, frames.count, sizeof *frames.items, compare_files);
    struct sw_source_lines lines = {0};
    struct sw_file_scope ours = {-1, sw_owner_of_ours()};
    SW_VECTOR_EACH (frame, &frames) {
        sw_source_lines_locate(&lines, profile, frame->file, ours, ".");
        sw_source_lines_add(&lines, profile, frame);
    }
    sw_source_lines_free(&lines);
    SW_VECTOR_FREE(&frames);
}
