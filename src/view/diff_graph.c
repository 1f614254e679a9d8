/* The differential flame graph. A frame is as wide as the mean of its two shares, so that what has
 * vanished is seen as well as what has appeared. */
#include "view/diff.h"

#include "view/flamegraph.h"

enum shade {
    APPEARED,
    GREW,
    SAME,
    SHRANK,
    VANISHED,
};

static const struct sw_graph_key legend[] = {
    [APPEARED] = {"appeared", "appeared", 0},
    [GREW] = {"grew", "grew", 92},
    [SAME] = {"same", "within noise, or moved by the total", 160},
    [SHRANK] = {"shrank", "shrank", 402},
    [VANISHED] = {"vanished", "vanished", 482},
};

static enum shade shade_of(const struct sw_change *change)
{
    if (!sw_change_is_real(change))
        return SAME;
    if (change->verdict == SW_VERDICT_GREW)
        return sw_change_presence(change) == SW_PRESENCE_BOTH ? GREW : APPEARED;
    return sw_change_presence(change) == SW_PRESENCE_BOTH ? SHRANK : VANISHED;
}

static struct sw_graph_change describe(const void *context, uint32_t node)
{
    const struct sw_diff *diff = context;
    const struct sw_change *change = &diff->stacks[node];
    int decimals = sw_diff_decimals(diff);
    SW_AUTO_FREE char *seconds =
        sw_format_text("; %.*f s → %.*f s", decimals, change->tallies[SW_SIDE_OLD].seconds,
                       decimals, change->tallies[SW_SIDE_NEW].seconds);
    double old = change->percents[SW_SIDE_OLD], new = change->percents[SW_SIDE_NEW];
    return (struct sw_graph_change){
        .style = legend[shade_of(change)].style,
        .note = sw_format_text("%.2f%% → %.2f%%, %+.2f ± %.2f points%s", old, new, change->points,
                               change->noise_points, sw_diff_has_seconds(diff) ? seconds : ""),
        .old_percent = old,
        .new_percent = new,
        .is_real = sw_change_is_real(change),
    };
}

void sw_diff_write_graph(const struct sw_diff_view *view, struct sw_output *output)
{
    SW_AUTO_FREE char *title =
        sw_format_text("%s → %s", view->names[SW_SIDE_OLD], view->names[SW_SIDE_NEW]);
    SW_AUTO_FREE char *old = sw_diff_describe_side(view->diff, SW_SIDE_OLD);
    SW_AUTO_FREE char *new = sw_diff_describe_side(view->diff, SW_SIDE_NEW);
    SW_AUTO_FREE char *counts = sw_format_text(
        "%s → %s. A frame's width is the mean of its two shares; a number is the change in points.",
        old, new);
    sw_graph_write(
        &(struct sw_graph){
            .tree = &view->diff->tree,
            .title = title,
            .subtitle = counts,
            .legend = legend,
            .legend_count = SW_COUNT(legend),
            .change_of = describe,
            .context = view->diff,
        },
        output);
}
