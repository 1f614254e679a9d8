#include "view/screen.h"

#include "base/alloc.h"
#include "base/clip.h"

#include <stdint.h>
#include <string.h>

/* A terminal that is not UTF-8 would take some of the bytes for controls. */
static char *ascii_only(const char *text)
{
    char *copy = sw_alloc(strlen(text) + 1, 1);
    for (char *end = copy; *text; text++)
        if ((*text & 0xc0) != 0x80)
            *end++ = *text & 0x80 ? '?' : *text;
    return copy;
}

static void draw(struct sw_screen *screen, const char *emphasis, const char *text)
{
    SW_AUTO_FREE char *shown = screen->style.unicode ? sw_copy_text(text) : ascii_only(text);
    shown[sw_text_fitting(shown, screen->columns)] = 0;
    int spare = screen->columns - (int)sw_text_width(shown);
    bool is_dressed = emphasis && screen->style.colour;
    sw_output_format(screen->output, "\033[%d;1H%s%s", screen->used, is_dressed ? emphasis : "",
                     shown);
    if (is_dressed && strcmp(emphasis, SW_REVERSE) == 0)
        sw_output_format(screen->output, "%*s", spare, "");
    else if (spare) /* on a full row the cursor is still on the last character */
        sw_output_text(screen->output, "\033[K");
    sw_output_text(screen->output, is_dressed ? "\033[0m" : "");
}

void sw_screen_row(struct sw_screen *screen, const char *emphasis, const char *format, ...)
{
    if (screen->used >= screen->rows)
        return;
    screen->used++;
    va_list arguments;
    va_start(arguments, format);
    SW_AUTO_FREE char *text = sw_format_list(format, arguments);
    va_end(arguments);
    if (screen->style.terminal)
        draw(screen, emphasis, text);
    else
        sw_output_format(
            screen->output, "%.*s\n",
            (int)sw_text_fitting(text, screen->columns ? (size_t)screen->columns : SIZE_MAX), text);
}

void sw_screen_footer(struct sw_screen *screen, const char *text)
{
    while (screen->used < screen->rows)
        sw_screen_row(screen, NULL, "%s", "");
    screen->rows++;
    sw_screen_row(screen, SW_DIM, "%s", text);
}
