#include "format/vmprof.h"

const struct sw_format sw_vmprof_format = {
    .name = "vmprof",
    .extensions = {"vmprof"},
    .description = "for vmprofshow and vmprof.read_profile",
    .sniff = sw_vmprof_sniff,
    .read = sw_vmprof_read,
    .write = sw_vmprof_write,
    .detail = SW_DETAIL_TIMES,
    .wants_reduced = true,
    .is_binary = true,
    .keeps_threads = true,
};
