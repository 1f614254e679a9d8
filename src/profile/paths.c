#include "profile/paths.h"

#include <ctype.h>
#include <string.h>

enum {
    /* Files that still read alike with this many more folders get their whole paths. */
    EXTRA_FOLDER_LIMIT = 4
};

/* A top package comes after one of these and the next separator. */
static const char *const library_folders[] = {
    "/site-packages/", "/dist-packages/", "\\site-packages\\", "/lib/python2.",
    "/lib/python3.",   "/lib64/python2.", "/lib64/python3.",   "/lib/pypy3.",
    "/lib-python/2",   "/lib-python/3",   "/lib_pypy/",        "\\Lib\\",
};

static bool is_separator(char character)
{
    return character == '/' || character == '\\';
}

static const char *within_library(const char *path)
{
    for (size_t i = 0; i < SW_COUNT(library_folders); i++) {
        const char *folder = strstr(path, library_folders[i]);
        const char *end = folder ? strpbrk(folder + strlen(library_folders[i]) - 1, "/\\") : NULL;
        if (end)
            return end + 1;
    }
    return NULL;
}

bool sw_path_is_library(const char *path)
{
    return within_library(path) || strncmp(path, "<frozen ", strlen("<frozen ")) == 0 ||
           strncmp(path, "<builtin>/", strlen("<builtin>/")) == 0;
}

/* From `tail` back to the start of the component before it. */
static const char *widen(const char *path, const char *tail)
{
    if (tail > path)
        tail--;
    while (tail > path && !is_separator(tail[-1]))
        tail--;
    return tail;
}

static const char *shortest(const char *path)
{
    const char *in_library = within_library(path);
    if (in_library && *in_library)
        return in_library;
    bool has_drive = isalpha((unsigned char)path[0]) && path[1] == ':';
    if (!is_separator(path[0]) && path[0] != '.' && !has_drive)
        return path;
    const char *name = widen(path, path + strlen(path));
    return strcmp(name, "__init__.py") == 0 ? widen(path, name) : name;
}

struct file {
    const char *path, *tail;
    uint64_t tail_hash;
};

static void tell_apart(struct file *files, size_t count)
{
    bool alike = true;
    for (int round = 0; alike && round <= EXTRA_FOLDER_LIMIT; round++) {
        struct sw_map uses = {0};
        for (struct file *file = files; file < files + count; file++) {
            file->tail_hash = sw_hash_bytes(file->tail, strlen(file->tail));
            sw_map_put(&uses, file->tail_hash, sw_map_get(&uses, file->tail_hash) + 1);
        }
        alike = uses.count < count;
        for (struct file *file = files; file < files + count; file++)
            if (sw_map_get(&uses, file->tail_hash) > 1)
                file->tail =
                    round < EXTRA_FOLDER_LIMIT ? widen(file->path, file->tail) : file->path;
        sw_map_free(&uses);
    }
}

void sw_profile_shorten_files(struct sw_profile *profile)
{
    SW_AUTO_FREE struct file *files = sw_alloc(profile->frames.count, sizeof *files);
    SW_AUTO_FREE uint32_t *numbers = sw_alloc(profile->strings.texts.count + 1, sizeof *numbers);
    size_t file_count = 0;
    SW_VECTOR_EACH (frame, &profile->frames) {
        if (!frame->file || numbers[frame->file])
            continue;
        const char *path = sw_strings_get(&profile->strings, frame->file);
        files[file_count] = (struct file){.path = path, .tail = shortest(path)};
        numbers[frame->file] = ++file_count;
    }
    tell_apart(files, file_count);

    /* Frames are found by their bytes, so each is added again, and lands where it was. */
    size_t frame_count = profile->frames.count;
    profile->frames.count = 0;
    sw_map_free(&profile->frame_index);
    for (size_t i = 0; i < frame_count; i++) {
        struct sw_frame frame = profile->frames.items[i];
        if (numbers[frame.file])
            frame.short_file =
                sw_strings_add(&profile->strings, files[numbers[frame.file] - 1].tail);
        sw_profile_frame(profile, &frame);
    }
}
