#include "view/memory_plot.h"

#include "base/product.h"
#include "profile/amount.h"

#include <math.h>

enum {
    COLUMNS = 64,
    ROWS = 6,
    STEPS = 8, /* within a row */
};

static size_t column_of(uint64_t time_ns, uint64_t end_ns)
{
    return time_ns < end_ns ? (size_t)sw_scale(time_ns, COLUMNS, end_ns) : COLUMNS - 1;
}

static const char *cell(long steps, struct sw_style style)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    return (style.unicode ? blocks : letters)[SW_MIN(steps, STEPS)];
}

static void write_row(const long heights[COLUMNS], int row, struct sw_style style,
                      struct sw_output *output)
{
    long floor = (long)row * STEPS;
    size_t width = COLUMNS;
    while (width && heights[width - 1] <= floor)
        width--;
    for (size_t i = 0; i < width; i++)
        sw_output_text(output, cell(SW_MAX(heights[i] - floor, 0), style));
    sw_output_text(output, "\n");
}

void sw_memory_plot(const struct sw_memory_reading *readings, size_t count, uint64_t end_ns,
                    struct sw_style style, struct sw_output *output)
{
    uint64_t columns[COLUMNS] = {0}, top = 1;
    for (size_t i = 0; i < count; i++) {
        size_t last = column_of(i + 1 < count ? readings[i + 1].time_ns : end_ns, end_ns);
        for (size_t column = column_of(readings[i].time_ns, end_ns); column <= last; column++)
            columns[column] = SW_MAX(columns[column], readings[i].resident_bytes);
        top = SW_MAX(top, readings[i].resident_bytes);
    }
    long heights[COLUMNS];
    for (size_t i = 0; i < COLUMNS; i++)
        heights[i] = lround(ceil((double)columns[i] / (double)top * ROWS * STEPS));
    for (int row = ROWS - 1; row >= 0; row--) {
        sw_output_format(output, "%11s %s",
                         row == ROWS - 1 ? sw_text_bytes(top).text
                         : row           ? ""
                                         : "0",
                         style.unicode ? "│" : "|");
        write_row(heights, row, style, output);
    }
    sw_output_format(output, "%13s0%*s\n", "", COLUMNS - 1, sw_text_seconds(end_ns).text);
}
