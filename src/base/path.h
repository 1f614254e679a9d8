/* The parts of a file's path. */
#pragma once

#include <string.h>

/* Up to and including its last slash. An int, as "%.*s" wants it. */
static inline int sw_path_folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Without what the kernel adds to the path of a mapped file that has been deleted. */
static inline size_t sw_path_undeleted_length(const char *path)
{
    static const char mark[] = " (deleted)";
    size_t length = strlen(path), rest = length - strlen(mark);
    return length > strlen(mark) && strcmp(path + rest, mark) == 0 ? rest : length;
}
