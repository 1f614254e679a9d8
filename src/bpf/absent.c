/* Takes the loader's place in a build that has no BPF program. */
#include "bpf/loader.h"

#include <errno.h>

struct sw_bpf *sw_bpf_open(uint32_t rate_hz, struct sw_error *error)
{
    (void)rate_hz;
    sw_fail(error, "this build has no bpf engine, which is made only for x86-64, with clang and "
                   "the headers of libbpf 1.0 or later; use another engine");
    return NULL;
}

void sw_bpf_close(struct sw_bpf *bpf)
{
    (void)bpf;
}

struct sw_bpf_shared *sw_bpf_shared(struct sw_bpf *bpf)
{
    (void)bpf;
    return NULL;
}

int sw_bpf_attach(struct sw_bpf *bpf, int event_fd, union sw_bpf_ticket ticket)
{
    (void)bpf, (void)event_fd, (void)ticket;
    errno = ENOSYS;
    return -1;
}

void sw_bpf_drain(struct sw_bpf *bpf, sw_bpf_taker *take, void *context)
{
    (void)bpf, (void)take, (void)context;
}

const char *sw_bpf_name(struct sw_bpf *bpf, uint64_t address)
{
    (void)bpf, (void)address;
    return NULL;
}
