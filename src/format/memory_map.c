#include "format/memory_map.h"

#include "base/path.h"
#include "base/sort.h"

#include <limits.h>
#include <string.h>

#define BUILD_LINE "build="
#define BUILD_VARIABLE "$build"

enum {
    LINE_LIMIT = 2 * PATH_MAX
};

/* Each of these moves `text` past what it takes, and the blanks after that. */
static size_t take_word(char **text)
{
    size_t length = strcspn(*text, " \t");
    *text += length + strspn(*text + length, " \t");
    return length;
}

static bool take_range(char **text, struct sw_map_range *range)
{
    char *end;
    range->start = strtoull(*text, &end, 16);
    if (end == *text || *end != '-')
        return false;
    range->end = strtoull(end + 1, text, 16);
    return range->start < range->end;
}

/* Either a line of /proc/PID/maps, or `start-end: path`. Leaves `text` at the path. */
static bool take_code_range(char **text, struct sw_map_range *range)
{
    if (!take_range(text, range))
        return false;
    bool is_brief = **text == ':';
    take_word(text);
    if (is_brief)
        return true;
    const char *permissions = *text;
    if (take_word(text) != 4 || permissions[2] != 'x')
        return false;
    range->file_offset = strtoull(*text, NULL, 16);
    for (int field = 0; field < 3; field++) /* the offset, the device and the inode */
        take_word(text);
    return true;
}

static void add_line(struct sw_memory_map *map, char *line, const char *build)
{
    struct sw_map_range range = {0};
    if (!take_code_range(&line, &range))
        return;
    line[sw_path_undeleted_length(line)] = '\0';
    const char *variable = *build ? strstr(line, BUILD_VARIABLE) : NULL;
    SW_AUTO_FREE char *path = variable ? sw_format_text("%.*s%s%s", (int)(variable - line), line,
                                                        build, variable + strlen(BUILD_VARIABLE))
                                       : sw_copy_text(line);
    range.path = sw_strings_add(&map->paths, path);
    SW_VECTOR_PUSH(&map->ranges, range);
}

const char *sw_memory_map_read(struct sw_memory_map *map, struct sw_input *input)
{
    char text[LINE_LIMIT + 1], build[LINE_LIMIT + 1] = "";
    struct sw_bytes line;
    enum sw_line_result result;
    while ((result = sw_input_line(input, LINE_LIMIT, &line)) == SW_LINE_WHOLE) {
        memcpy(text, line.data, line.size);
        text[line.size] = '\0';
        char *start = text + strspn(text, " \t");
        if (strncmp(start, BUILD_LINE, strlen(BUILD_LINE)) == 0)
            memccpy(build, start + strlen(BUILD_LINE), '\0', sizeof build);
        else
            add_line(map, start, build);
    }
    SW_VECTOR_SORT_BY(&map->ranges, start);
    if (result == SW_LINE_NONE)
        return NULL;
    return result == SW_LINE_UNENDED ? "cut off in its memory map" : "damaged in its memory map";
}

const struct sw_map_range *sw_memory_map_find(const struct sw_memory_map *map, uint64_t address)
{
    size_t low = 0, high = map->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < map->ranges.items[low - 1].end ? &map->ranges.items[low - 1] : NULL;
}

void sw_memory_map_free(struct sw_memory_map *map)
{
    SW_VECTOR_FREE(&map->ranges);
    sw_strings_free(&map->paths);
}
