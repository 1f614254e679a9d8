#include "format/pprof.h"

const struct sw_format sw_pprof_format = {
    .name = "pprof",
    .extensions = {"pb.gz"},
    .description = "for `go tool pprof` and the services that take its files",
    .sniff = sw_pprof_sniff,
    .read = sw_pprof_read,
    .write = sw_pprof_write,
    .wants_reduced = true,
    .is_binary = true,
    .keeps_threads = true,
};
