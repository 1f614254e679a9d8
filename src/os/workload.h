/* What a process is and where it runs, in words that are safe to send to another machine. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Each is empty if it does not apply. */
struct sw_workload {
    /* "python3 job.py", "python3 -m celery" or "python3 -c". Arguments may be secrets or source. */
    char command[192];
    char container[65]; /* its id */
    char pod[37];       /* its UID in Kubernetes */
    char unit[128];     /* its systemd service */
};

void sw_workload_read(struct sw_workload *workload, pid_t pid);

/* The two halves of that, for a zeroed one. Each argument ends in a NUL. */
void sw_workload_parse_command(struct sw_workload *workload, const char *arguments, size_t size);
void sw_workload_parse_groups(struct sw_workload *workload, const char *text);
