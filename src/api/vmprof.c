/* The functions of stackweave/vmprof.h, and the files that the first vmprof wrote.
 *
 * Its readers name addresses themselves, so each frame is recorded with its address for a name. */
#include "stackweave/vmprof.h"

#include "api/profiler.h"
#include "api/vm.h"
#include "format/gperftools.h"
#include "format/slots.h"
#include "os/proc.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum {
    US_PER_SECOND = 1000000,
    USUAL_PERIOD_US = 10000,
};

void *vmprof_mainloop_func;

static _Atomic pid_t enabled_in;

/* The leaf is there twice, and each sample has a record of its own. */
static void write_span(const struct sw_profile *profile, const struct sw_span *span,
                       sw_slots *slots, struct sw_output *output)
{
    slots->count = 0;
    for (uint32_t stack = span->stack; stack && slots->count < SW_SLOTS_WRITE_LIMIT;) {
        struct sw_stack top = profile->stacks.items[stack - 1];
        const char *name = sw_strings_get(&profile->strings, profile->frames.items[top.frame].name);
        uint64_t address = strtoull(name, NULL, 16);
        if (address && !slots->count)
            SW_VECTOR_PUSH(slots, address);
        if (address)
            SW_VECTOR_PUSH(slots, address);
        stack = top.caller;
    }
    for (uint32_t i = 0; slots->count && i < span->count; i++) {
        sw_output_slot(output, 1);
        sw_output_slot(output, slots->count);
        SW_VECTOR_EACH (slot, slots)
            sw_output_slot(output, *slot);
    }
}

static void write_profile(const struct sw_profile *profile, const struct sw_filter *filter,
                          struct sw_output *output)
{
    (void)filter;
    sw_slots_write_header(output, (US_PER_SECOND + profile->rate_hz / 2) / profile->rate_hz);
    sw_slots slots = {0};
    SW_VECTOR_EACH (span, &profile->spans)
        write_span(profile, span, &slots, output);
    SW_VECTOR_FREE(&slots);
    sw_slots_write_trailer(output);
    SW_AUTO_FREE char *maps = sw_proc_read_all(gettid(), "maps");
    sw_output_text(output, maps ? maps : "");
}

static void write_names(const struct sw_profile *profile, const struct sw_filter *filter,
                        struct sw_output *output)
{
    (void)profile, (void)filter;
    const struct sw_registry *registry = sw_own_registry();
    for (size_t i = 0; registry && i < SW_REGISTRY_BUCKETS; i++) {
        for (const struct sw_registered *entry = registry->functions[i]; entry;
             entry = entry->older) {
            if (entry != sw_registry_function(registry, entry->start))
                continue;
            SW_AUTO_FREE char *name = sw_copy_text(sw_registered_name(entry));
            for (char *end = name; (end = strpbrk(end, "\r\n"));)
                *end = ' ';
            sw_output_format(output, "0x%" PRIx64 ": %s\n", entry->start, name);
        }
    }
}

static const struct sw_format first_vmprof_format = {
    .name = "gperftools",
    .write = write_profile,
    .side_ending = SW_SYM_ENDING,
    .write_side = write_names,
};

static void complain(const char *function, const char *message)
{
    int saved_errno = errno;
    dprintf(STDERR_FILENO, "stackweave: %s: %s\n", function, message);
    errno = saved_errno;
}

static uintptr_t identify(void *argument, void *get_virtual_ip)
{
    return (uintptr_t)((vmprof_get_virtual_ip_t)get_virtual_ip)(argument);
}

void vmprof_set_mainloop(void *func, ptrdiff_t sp_offset, vmprof_get_virtual_ip_t get_virtual_ip)
{
    vmprof_mainloop_func = func;
    int code = stackweave_vm_set_main_loop(NULL, func, sp_offset, get_virtual_ip ? identify : NULL,
                                           (void *)get_virtual_ip);
    if (code)
        complain(__func__, strerror(code));
}

void vmprof_register_virtual_function(const char *name, void *start, void *end)
{
    (void)end;
    stackweave_vm_name_function((uintptr_t)start, name, NULL, 0);
}

void vmprof_enable(const char *filename, long period_usec)
{
    long period_us = period_usec == -1 ? USUAL_PERIOD_US : period_usec;
    if (!filename || !*filename || period_us < 1 || period_us > US_PER_SECOND) {
        complain(__func__, "give a file name, and a period of -1 or of 1 to 1000000 microseconds");
        return;
    }
    struct sw_settings settings = {
        .recorder = {.pid = getpid(),
                     .engine = "signal",
                     .rate_hz = (US_PER_SECOND + period_us / 2) / period_us,
                     .mode = SW_MODE_CPU,
                     .native = true,
                     .addresses = true},
        .format = &first_vmprof_format,
        .path = filename,
    };
    struct stackweave_error error;
    if (sw_profiler_start(&settings, &error) == 0)
        enabled_in = getpid();
    else
        complain(__func__, error.message);
}

void vmprof_disable(void)
{
    struct stackweave_error error;
    if (atomic_exchange(&enabled_in, 0) == getpid() && stackweave_stop(&error) != 0)
        complain(__func__, error.message);
}
