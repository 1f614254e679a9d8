/* A file format: a reader, a writer or both. Each has a file of its own and a row in
 * src/api/formats.c. */
#pragma once

#include "base/output.h"
#include "format/reading.h"
#include "profile/filter.h"

enum {
    SW_SNIFF_SIZE = 64 << 10,
    SW_MADE_UP_PERIOD_NS = 1000000,
};

/* A failure is left in `output`. */
typedef void sw_format_writer(const struct sw_profile *profile, const struct sw_filter *filter,
                              struct sw_output *output);

struct sw_format {
    const char *name;
    const char *extensions[2]; /* the first is the usual one; its own name is one too */
    const char *description;

    /* Whether a file that starts so is of this format. It gets SW_SNIFF_SIZE bytes, or all that
     * there are, after gzip has been undone and text has become UTF-8 without a byte-order mark. */
    bool (*sniff)(struct sw_bytes start);
    /* Fails only if nothing of the file can be used. */
    bool (*read)(struct sw_reading *reading, struct sw_error *error);

    sw_format_writer *write;
    /* Optional: a second file, whose name is the first one's with this ending. */
    const char *side_ending;
    sw_format_writer *write_side;
    enum sw_detail detail; /* that the writer needs */
    /* The writer is given a profile that profile/reduce.h has applied the filter to. */
    bool wants_reduced;
    bool takes_weight;  /* it shows the filter's weight, where others know only samples */
    bool keeps_threads; /* it can tell threads and processes apart without frames for them */
    bool keeps_tasks;   /* so await chains need not be turned into samples for it */
    bool shows_source;  /* so it is worth looking for that of another tool's profile */
    bool is_binary;     /* so it is kept off a terminal */
    bool needs_seconds; /* a sample of unknown length is written as SW_MADE_UP_PERIOD_NS */
    /* It is the recording itself: it needs every span, ignores the filter, and is private. */
    bool is_recording;
};

extern const struct sw_format sw_weave_format, sw_folded_format, sw_speedscope_format,
    sw_chrometrace_format, sw_gecko_format, sw_pprof_format, sw_pstats_format, sw_vmprof_format,
    sw_gperftools_format, sw_html_format;
