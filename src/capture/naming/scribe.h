/* The thread that names frames and writes the file, so that neither ever delays a sample. */
#pragma once

#include "capture/session.h"

struct sw_scribe;

/* The scribe also fills in `session->perf`, as its first job. Returns NULL on failure. */
struct sw_scribe *sw_scribe_start(struct sw_session *session, const char *engine,
                                  struct sw_weave_writer *writer, struct sw_error *error);

/* Takes the events and leaves the batch empty; or, if it is still busy, returns false at once. */
bool sw_scribe_offer(struct sw_scribe *scribe, struct sw_batch *batch);

bool sw_scribe_has_failed(const struct sw_scribe *scribe);

/* Writes the last batch too, and frees the scribe. */
bool sw_scribe_finish(struct sw_scribe *scribe, struct sw_batch *batch, struct sw_error *error);
