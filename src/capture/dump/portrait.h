/* From a subject's samples to the dump: names, source lines, variables, waits and tasks. */
#pragma once

#include "capture/dump/subject.h"

/* Reads from the target all that a portrait would, and keeps nothing but the pages. It touches no
 * file, so it may run while threads are held. */
void sw_portrait_rehearse(struct sw_subject *subject);

/* The same for just the variables of the threads whose samples have a higher serial number. */
void sw_portrait_rehearse_since(struct sw_subject *subject, uint64_t serial);

/* Adds the process to the dump. */
void sw_portrait_add(struct sw_subject *subject);
