#include "cli/messages.h"

#include "base/alloc.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void sw_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    struct sw_output output = {.fd = STDERR_FILENO};
    sw_output_text(&output, "stackweave: ");
    char *rest;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        SW_AUTO_FREE char *printable = sw_text_printable(line);
        sw_output_format(&output, "%s%s\n", line == text ? "" : "  ", printable);
    }
    sw_output_flush(&output);
}

void sw_say_warning(const struct sw_error *warning)
{
    if (warning->message[0])
        sw_say("warning: %s", warning->message);
}

int sw_say_failure(const struct sw_error *error)
{
    sw_say("%s", error->message);
    return SW_EXIT_FAILURE;
}

int sw_say_wrong_call(const char *command, const struct sw_error *error)
{
    sw_say("%s\nSee `stackweave %s%s--help`.", error->message, command, *command ? " " : "");
    return SW_EXIT_WRONG_CALL;
}

int sw_finish_output(struct sw_output *output)
{
    if (sw_output_flush(output) || errno == EPIPE)
        return SW_EXIT_SUCCESS;
    sw_say("cannot write to standard output: %s", strerror(errno));
    return SW_EXIT_FAILURE;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < SW_COUNT(names); i++) {
        const char *locale = variable(names[i]);
        if (*locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct sw_style sw_style_for(int fd)
{
    bool terminal = isatty(fd) && strcmp(variable("TERM"), "dumb") != 0;
    return (struct sw_style){
        .terminal = terminal,
        .colour = terminal && !*variable("NO_COLOR"),
        .unicode = locale_is_utf8(),
    };
}
