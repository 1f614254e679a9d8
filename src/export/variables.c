#include "export/variables.h"

#include "export/percent.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 64 << 10
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *skip_blanks(const char *text)
{
    text += strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    return text + strspn(text, " \t\r\n");
}

const char *sw_variable_get(const char *name)
{
    const char *value = getenv(name);
    return value && *skip_blanks(value) ? value : NULL;
}

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = 0;
    return text + strspn(text, " \t\r\n");
}

char *sw_variable_trim(const char *text)
{
    SW_AUTO_FREE char *copy = sw_copy_text(skip_blanks(text));
    return sw_copy_text(trim(copy));
}

void sw_setting_free(struct sw_setting *setting)
{
    free(setting->value);
    setting->value = NULL;
}

struct sw_setting sw_setting_find(const char *const *prefixes, const char *ending)
{
    struct sw_setting setting = {0};
    for (; *prefixes && !setting.value; prefixes++) {
        snprintf(setting.name, sizeof setting.name, "%s%s", *prefixes, ending);
        const char *value = sw_variable_get(setting.name);
        setting.value = value ? sw_variable_trim(value) : NULL;
    }
    return setting;
}

/* It is read again before each request, which a pipe would not bear. */
static bool read_file(struct sw_setting *setting, struct sw_error *error)
{
    SW_AUTO_FD int fd = open(setting->value, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return sw_fail_with(error, EINVAL, "cannot read the file that %s names: %s", setting->name,
                            strerror(errno));
    SW_AUTO_FREE char *text = sw_alloc(LARGEST_FILE + 2, 1);
    ssize_t size = S_ISREG(status.st_mode) ? read(fd, text, LARGEST_FILE + 1) : -1;
    if (size < 0 || size > LARGEST_FILE || strlen(text) != (size_t)size)
        return sw_fail_with(error, EINVAL, "%s must name a plain file of UTF-8, of at most 64 KiB",
                            setting->name);
    free(setting->value);
    setting->value = sw_variable_trim(text);
    setting->has_lines = true;
    return *setting->value ||
           sw_fail_with(error, EINVAL, "the file that %s names is empty", setting->name);
}

bool sw_setting_find_secret(const char *const *prefixes, const char *ending,
                            struct sw_setting *setting, struct sw_error *error)
{
    SW_AUTO_FREE char *file_ending = sw_format_text("%s_FILE", ending);
    for (; *prefixes; prefixes++) {
        const char *const only[] = {*prefixes, NULL};
        *setting = sw_setting_find(only, file_ending);
        if (setting->value)
            return read_file(setting, error);
        *setting = sw_setting_find(only, ending);
        if (setting->value)
            break;
    }
    return true;
}

bool sw_setting_each_pair(const struct sw_setting *setting, sw_pair_taker *take, void *context,
                          struct sw_error *error)
{
    SW_AUTO_FREE char *copy = sw_copy_text(setting->value ? setting->value : "");
    char *rest = copy;
    for (int number = 1; rest; number++) {
        char *value = trim(strsep(&rest, setting->has_lines ? ",\r\n" : ","));
        if (!*value)
            continue;
        char *key = trim(strsep(&value, "="));
        if (!value || !*key)
            return sw_fail_with(error, EINVAL, "item %d of %s is not KEY=VALUE", number,
                                setting->name);
        value = trim(value);
        sw_percent_decode(key);
        sw_percent_decode(value);
        struct sw_error cause;
        if (!take(context, key, value, &cause))
            return sw_fail_with(error, EINVAL, "item %d of %s %s", number, setting->name,
                                cause.message);
    }
    return true;
}
