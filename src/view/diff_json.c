#include "view/diff.h"

#include "base/text.h"

static const char *const side_names[SW_SIDE_COUNT] = {"old", "new"};

static void write_tally(struct sw_tally tally, struct sw_tally whole, struct sw_output *output)
{
    sw_output_format(output, "\"samples\": %.0f, \"seconds\": ", tally.samples);
    if (whole.seconds)
        sw_output_format(output, "%.6f", tally.seconds);
    else
        sw_output_text(output, "null");
}

static void write_change(const struct sw_diff *diff, const char *key,
                         const struct sw_change *change, struct sw_output *output)
{
    static const char *const verdicts[] = {[SW_VERDICT_NOISE] = "noise",
                                           [SW_VERDICT_GREW] = "grew",
                                           [SW_VERDICT_SHRANK] = "shrank",
                                           [SW_VERDICT_DISPLACED] = "displaced"};
    sw_output_format(output, ", \"%s\": {", key);
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        sw_output_format(output, "\"%s\": {", side_names[side]);
        write_tally(change->tallies[side], diff->wholes[side], output);
        sw_output_format(output, ", \"percent\": %.4f}, ", change->percents[side]);
    }
    sw_output_format(output, "\"points\": %.4f, \"noise\": %.4f, \"verdict\": \"%s\"}",
                     change->points, change->noise_points, verdicts[change->verdict]);
}

static void write_function(const struct sw_diff *diff, const struct sw_function_change *function,
                           struct sw_output *output)
{
    static const char *const presences[] = {[SW_PRESENCE_BOTH] = "both",
                                            [SW_PRESENCE_APPEARED] = "appeared",
                                            [SW_PRESENCE_VANISHED] = "vanished"};
    sw_output_text(output, "{\"name\": ");
    sw_output_json(output, function->label->name);
    sw_output_text(output, ", \"file\": ");
    sw_output_json(output, function->label->file);
    sw_output_format(output, ", \"kind\": \"%s\", \"presence\": \"%s\"",
                     sw_origin_name(function->label->origin),
                     presences[sw_change_presence(&function->total)]);
    write_change(diff, "self", &function->self, output);
    write_change(diff, "total", &function->total, output);
    sw_output_text(output, "}");
}

void sw_diff_write_json(const struct sw_diff_view *view, struct sw_output *output)
{
    const struct sw_diff *diff = view->diff;
    sw_output_format(output, "{\"mode\": \"%s\"", sw_mode_name(view->mode));
    for (enum sw_side side = 0; side < SW_SIDE_COUNT; side++) {
        sw_output_format(output, ", \"%s\": {\"file\": ", side_names[side]);
        sw_output_json(output, view->names[side]);
        sw_output_text(output, ", ");
        write_tally(diff->wholes[side], diff->wholes[side], output);
        sw_output_text(output, "}");
    }
    sw_output_text(output, ", \"functions\": [");
    SW_VECTOR_EACH (function, &diff->functions) {
        sw_output_text(output, function == diff->functions.items ? "\n" : ",\n");
        write_function(diff, function, output);
    }
    sw_output_text(output, "\n]}\n");
}
