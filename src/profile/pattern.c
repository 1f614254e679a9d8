#include "profile/pattern.h"

#include "base/text.h"

#include <string.h>

/* As an expression, `[native code]` would match any name that has one of those letters. */
static bool names_a_marker(const char *text)
{
    return text[0] == '[' && strchr(text, ']') == text + strlen(text) - 1;
}

void sw_pattern_compile(struct sw_pattern *pattern, const char *text)
{
    *pattern = (struct sw_pattern){.text = text};
    if (names_a_marker(text) || !strpbrk(text, "\\^$.|?*+([{"))
        return;
    int fault = regcomp(&pattern->expression, text, REG_EXTENDED | REG_NOSUB);
    pattern->is_expression = !fault;
    if (fault)
        regerror(fault, &pattern->expression, pattern->fault, sizeof pattern->fault);
}

static bool matches_as_is(const struct sw_pattern *pattern, const char *text)
{
    return strstr(text, pattern->text) ||
           (pattern->is_expression && regexec(&pattern->expression, text, 0, NULL, 0) == 0);
}

bool sw_pattern_matches(const struct sw_pattern *pattern, const char *text)
{
    if (!*text)
        return false;
    if (matches_as_is(pattern, text))
        return true;
    /* Views show a stray byte as `\xff`, and that is all that the user can paste. */
    SW_AUTO_FREE char *shown = strchr(pattern->text, '\\') ? sw_text_printable(text) : NULL;
    return shown && strstr(shown, pattern->text);
}

/* A label is only ever taken as it stands: `^load$` or `\(` should not hang on our layout. */
static bool is_in_label(const struct sw_pattern *pattern, const char *name, const char *file,
                        int line)
{
    SW_AUTO_FREE char *label = line > 0 ? sw_format_text("%s (%s:%d)", name, file, line)
                                        : sw_format_text("%s (%s)", name, file);
    SW_AUTO_FREE char *shown = sw_text_printable(label);
    size_t length = strlen(pattern->text);
    bool ends_in_digit = strchr("0123456789", pattern->text[length - 1]);
    /* `job.py:1` does not mean line 18. */
    for (const char *at = shown; (at = strstr(at, pattern->text)); at++)
        if (!ends_in_digit || at[length] == ')')
            return true;
    return false;
}

bool sw_pattern_matches_frame(const struct sw_pattern *pattern, const struct sw_profile *profile,
                              const struct sw_frame *frame)
{
    const char *name = sw_strings_get(&profile->strings, frame->name);
    const char *library = sw_strings_get(&profile->strings, frame->library);
    const char *path = sw_strings_get(&profile->strings, frame->file);
    const char *file =
        frame->short_file ? sw_strings_get(&profile->strings, frame->short_file) : path;
    bool has_slash = strchr(pattern->text, '/');
    if (sw_pattern_matches(pattern, name) || sw_pattern_matches(pattern, file) ||
        sw_pattern_matches(pattern, library) || (has_slash && sw_pattern_matches(pattern, path)))
        return true;
    if (!strpbrk(pattern->text, "(:"))
        return false;
    if (!*path)
        return *library && is_in_label(pattern, name, library, 0);
    const int lines[] = {frame->line, frame->first_line, 0};
    for (size_t i = 0; i < SW_COUNT(lines); i++)
        if (is_in_label(pattern, name, file, lines[i]) ||
            (has_slash && is_in_label(pattern, name, path, lines[i])))
            return true;
    return false;
}

void sw_pattern_free(struct sw_pattern *pattern)
{
    if (pattern->is_expression)
        regfree(&pattern->expression);
}
