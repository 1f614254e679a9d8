#include "format/speedscope.h"

const struct sw_format sw_speedscope_format = {
    .name = "speedscope",
    .extensions = {"json"},
    .description = "for speedscope.app: a flame chart of each thread",
    .sniff = sw_speedscope_sniff,
    .read = sw_speedscope_read,
    .write = sw_speedscope_write,
    .detail = SW_DETAIL_TIMES,
    .wants_reduced = true,
    .keeps_threads = true,
};
