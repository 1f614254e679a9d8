/* The BPF program, loaded into the kernel: its seats, its clocks and its ring.
 *
 * libbpf is looked for when it is needed, so nothing of ours depends on it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "bpf/exchange.h"

struct sw_bpf;

/* Fails with the reason, and the way out, wherever the program cannot run. The ring is made large
 * enough for the rate. */
struct sw_bpf *sw_bpf_open(uint32_t rate_hz, struct sw_error *error);
void sw_bpf_close(struct sw_bpf *bpf);

struct sw_bpf_shared *sw_bpf_shared(struct sw_bpf *bpf);

/* Has a perf event run the program, for as long as the descriptor that is returned stays open.
 * Returns -1 and sets errno on failure. */
int sw_bpf_attach(struct sw_bpf *bpf, int event_fd, union sw_bpf_ticket ticket);

/* Shows each record in the ring, until `take` returns false. Makes no system call. */
typedef bool sw_bpf_taker(void *context, struct sw_bytes record);
void sw_bpf_drain(struct sw_bpf *bpf, sw_bpf_taker *take, void *context);

/* What the kernel calls one of its addresses: "function" or "function [module]". NULL if it has no
 * name. The text lasts until the next call. */
const char *sw_bpf_name(struct sw_bpf *bpf, uint64_t address);
