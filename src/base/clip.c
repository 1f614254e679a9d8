#include "base/clip.h"

#include "base/alloc.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>

#define ELLIPSIS "..."

/* Only for its table of widths, and only once a character is not ASCII. */
static locale_t unicode;

static void load_unicode(void)
{
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!unicode)
        unicode = newlocale(LC_CTYPE_MASK, "", NULL);
}

/* Moves past one character, and returns its width. */
static size_t step(const char **text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    wchar_t character = (unsigned char)*(*text)++;
    if (character < 0x80)
        return 1;
    character &= character < 0xe0 ? 0x1f : 0x0f;
    for (int i = 0; i < 3 && (**text & 0xc0) == 0x80; i++)
        character = character << 6 | (*(*text)++ & 0x3f);
    pthread_once(&once, load_unicode);
    locale_t previous = uselocale(unicode);
    int width = wcwidth(character);
    uselocale(previous);
    return width < 0 ? 1 : width;
}

size_t sw_text_width(const char *text)
{
    size_t width = 0;
    while (*text)
        width += step(&text);
    return width;
}

size_t sw_text_fitting(const char *text, size_t columns)
{
    const char *end = text;
    size_t width = 0;
    for (const char *next = text; *next && (width += step(&next)) <= columns;)
        end = next;
    return end - text;
}

char *sw_text_clip_end(const char *text, size_t columns)
{
    if (!text[sw_text_fitting(text, columns)])
        return sw_copy_text(text);
    return sw_format_text("%.*s" ELLIPSIS, (int)sw_text_fitting(text, columns - strlen(ELLIPSIS)),
                          text);
}

char *sw_text_clip_start(const char *text, size_t columns)
{
    size_t width = sw_text_width(text);
    if (width <= columns)
        return sw_copy_text(text);
    while (width > columns - strlen(ELLIPSIS))
        width -= step(&text);
    return sw_format_text(ELLIPSIS "%s", text);
}
