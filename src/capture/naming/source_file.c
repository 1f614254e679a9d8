#include "capture/naming/source_file.h"

#include <ctype.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\f"
#define NO_DECODER ((iconv_t)-1)

enum {
    LONGEST_CHARACTER = 4
};

static void find_lines(struct sw_source_file *file, size_t at)
{
    while (at < file->size) {
        SW_VECTOR_PUSH(&file->starts, at);
        while (at < file->size && file->bytes[at] != '\n' && file->bytes[at] != '\r')
            at++;
        at += file->bytes[at] == '\r' && file->bytes[at + 1] == '\n' ? 2 : 1;
    }
}

/* The name in a `# coding: NAME` comment, or NULL. */
static char *declared_encoding(const char *line)
{
    if (!line || line[strspn(line, BLANKS)] != '#')
        return NULL;
    for (const char *at = line; (at = strstr(at, "coding"));) {
        at += strlen("coding");
        if (*at != ':' && *at != '=')
            continue;
        at += 1 + strspn(at + 1, " \t");
        int length = 0;
        while (isalnum((unsigned char)at[length]) || (at[length] && strchr("-_.", at[length])))
            length++;
        if (length)
            return sw_format_text("%.*s", length, at);
    }
    return NULL;
}

/* Python ignores the difference between `euc_jp`, `euc-jp` and `eucjp`; iconv does not. */
static iconv_t open_decoder(const char *name)
{
    static const char *const separators[] = {"_", "-", ""};
    for (size_t i = 0; i < SW_COUNT(separators); i++) {
        SW_AUTO_FREE char *spelling = sw_alloc(strlen(name) + 1, 1);
        char *end = spelling;
        for (const char *at = name; *at; at++)
            end = strchr("-_", *at) ? stpcpy(end, separators[i]) : mempcpy(end, at, 1);
        iconv_t decoder = iconv_open("UTF-8", spelling);
        if (decoder != NO_DECODER)
            return decoder;
    }
    return NULL;
}

static void choose_decoder(struct sw_source_file *file)
{
    for (int32_t number = 1; number <= 2; number++) {
        SW_AUTO_FREE char *line = sw_source_file_line(file, number);
        SW_AUTO_FREE char *name = declared_encoding(line);
        if (name && strncasecmp(name, "utf", strlen("utf")) != 0)
            file->decoder = open_decoder(name);
        if (name || (line && !strchr("#", line[strspn(line, BLANKS)])))
            return;
    }
}

struct sw_source_file sw_source_file_read(int fd)
{
    struct sw_source_file file = {0};
    struct stat status;
    /* Never past the stated size: files of /proc say 0, and reading some of them has effects. */
    if (fstat(fd, &status) < 0 || !status.st_size || status.st_size > SW_SOURCE_FILE_LIMIT)
        return file;
    file.bytes = sw_alloc(status.st_size + 1, 1);
    for (ssize_t got = 1; got > 0 && file.size < (size_t)status.st_size;
         file.size += SW_MAX(got, 0))
        got = pread(fd, file.bytes + file.size, status.st_size - file.size, file.size);
    bool has_mark = strncmp(file.bytes, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0;
    find_lines(&file, has_mark ? strlen(BYTE_ORDER_MARK) : 0);
    if (!has_mark)
        choose_decoder(&file);
    return file;
}

/* A byte that is wrong in its encoding is kept, and views show it as an escape. */
static char *decode(iconv_t decoder, char *bytes, size_t size)
{
    size_t room = size * LONGEST_CHARACTER;
    char *text = sw_alloc(room + 1, 1), *end = text;
    iconv(decoder, NULL, NULL, NULL, NULL);
    while (iconv(decoder, &bytes, &size, &end, &room) == (size_t)-1 && size && room) {
        *end++ = *bytes++;
        size--, room--;
    }
    iconv(decoder, NULL, NULL, &end, &room);
    return text;
}

char *sw_source_file_line(const struct sw_source_file *file, int32_t line)
{
    if (line < 1 || (size_t)line > file->starts.count)
        return NULL;
    char *start = file->bytes + file->starts.items[line - 1];
    size_t size = 0;
    while (size < SW_SOURCE_LINE_LIMIT && !strchr("\r\n", start[size]))
        size++;
    if (file->decoder)
        return decode(file->decoder, start, size);
    for (int i = 1; i < LONGEST_CHARACTER && size && (start[size] & 0xc0) == 0x80; i++)
        size--;
    return sw_format_text("%.*s", (int)size, start);
}

bool sw_source_file_defines(const struct sw_source_file *file, const char *function,
                            int32_t first_line)
{
    const char *dot = strrchr(function, '.'), *name = dot ? dot + 1 : function;
    /* The interpreter normalises names that are not ASCII, and invents some such as `<lambda>`. */
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return true;
    if (first_line <= 0)
        return true;
    SW_AUTO_FREE char *line = sw_source_file_line(file, first_line);
    return line && (line[strspn(line, BLANKS)] == '@' || strstr(line, name));
}

void sw_source_file_free(struct sw_source_file *file)
{
    if (file->decoder)
        iconv_close(file->decoder);
    free(file->bytes);
    SW_VECTOR_FREE(&file->starts);
    *file = (struct sw_source_file){0};
}
