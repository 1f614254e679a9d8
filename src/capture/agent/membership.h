/* Who is in the agent's family: Pythons only. Other processes that it is to watch stay among the
 * candidates, and move between the two as they run exec. */
#pragma once

#include "capture/family.h"

/* Finds the first ones. Fails if a process that was asked for cannot be recorded. */
bool sw_membership_open(struct sw_family *family, struct sw_error *error);

/* For the family: a process that it does not know, and a search for any that it has missed. */
void sw_membership_consider(struct sw_family *family, const struct sw_proc_status *status);
void sw_membership_list(struct sw_family *family);

/* After a tick. */
void sw_membership_update(struct sw_family *family);
