/* How text views may dress their output. */
#pragma once

#include "base/output.h"

struct sw_style {
    bool terminal; /* it can redraw a line */
    bool colour, unicode;
};

#define SW_BOLD "\033[1m"
#define SW_DIM "\033[2m"

static inline void sw_style_write(struct sw_style style, const char *emphasis, const char *text,
                                  struct sw_output *output)
{
    if (style.colour)
        sw_output_format(output, "%s%s\033[0m", emphasis, text);
    else
        sw_output_text(output, text);
}

static inline void sw_style_write_heading(struct sw_style style, const char *heading,
                                          struct sw_output *output)
{
    sw_output_text(output, "\n");
    sw_style_write(style, SW_BOLD, heading, output);
    sw_output_text(output, "\n");
}

static inline double sw_percent(unsigned long long part, unsigned long long whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}
