/* Reports by function (flat), by caller (tree), by line and by thread, as text and as JSON. */
#pragma once

#include "profile/filter.h"
#include "view/style.h"

struct sw_report {
    const struct sw_profile *profile;
    struct sw_filter filter;
    bool by_total; /* flat is sorted by that, and not by `self` */
    /* For text alone, which leaves out what is too small to matter. JSON has it all. */
    struct sw_style style;
    double least_percent;
    uint32_t deepest; /* level of the tree; 0 for no limit */
    int indent;       /* spaces for each level */
};

typedef void sw_report_writer(const struct sw_report *report, struct sw_output *output);

/* The tables that follow the summary. */
sw_report_writer sw_report_flat, sw_report_tree, sw_report_lines, sw_report_threads;

/* Each writes the members of an object, without its braces. */
sw_report_writer sw_report_flat_json, sw_report_tree_json, sw_report_lines_json,
    sw_report_threads_json;

/* For the writers. */
void sw_report_left_out(const struct sw_report *report, size_t count, struct sw_output *output);
