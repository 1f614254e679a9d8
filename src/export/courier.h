/* Takes one back end's requests from its spool to its server, on a thread of its own, and counts
 * what becomes of them. */
#pragma once

#include "export/back_end.h"

/* The options must outlast the courier. */
struct sw_courier *sw_courier_start(const struct sw_back_end *back_end,
                                    const struct sw_exporter_options *options,
                                    struct sw_error *error);

struct sw_outbox sw_courier_outbox(struct sw_courier *courier);

/* The first returns at once, so that several couriers can use the same time. */
void sw_courier_ask_to_stop(struct sw_courier *courier, uint64_t deadline_ns);
void sw_courier_await_stop(struct sw_courier *courier);

/* Waits for neither the disk nor the network. */
struct sw_delivery sw_courier_delivery(struct sw_courier *courier);

void sw_courier_free(struct sw_courier *courier);
