#include "cli/agent_outlets.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/messages.h"

#include <sys/utsname.h>

#define PATIENCE_NS (5 * SW_SECOND)

static void tell(void *context, const char *message)
{
    (void)context;
    sw_say("%s", message);
}

bool sw_outlets_open(struct sw_outlets *outlets, const struct sw_agent_options *options,
                     struct sw_error *error)
{
    *outlets = (struct sw_outlets){.options = options, .archive.fd = -1};
    struct sw_exporter_options exporter = options->exporter;
    exporter.tell = tell;
    if (sw_exporter_is_wanted(&exporter) &&
        !(outlets->exporter = sw_exporter_start(&exporter, error)))
        return false;
    return !options->folder ||
           sw_archive_open(&outlets->archive, options->folder, options->folder_bytes, error);
}

static void store(struct sw_outlets *outlets, struct sw_profile *profile, sw_attributes *shared)
{
    const sw_attributes *labels = &outlets->options->labels;
    SW_VECTOR_KEEP(label, &profile->labels,
                   !sw_attributes_get(labels, sw_strings_get(&profile->strings, label->key)));
    sw_attributes_set_all(shared, labels);
    SW_VECTOR_EACH (label, shared)
        sw_profile_add_label(profile, SW_EVERY_PROCESS, label->key, label->value);
    struct sw_error error;
    bool failed = !sw_archive_add(&outlets->archive, profile, &error);
    if (failed && !outlets->is_failing)
        sw_say("warning: %s; periods are dropped until that changes", error.message);
    else if (!failed && outlets->is_failing)
        sw_say("writing to %s again", outlets->archive.path);
    outlets->is_failing = failed;
}

void sw_outlets_deliver(struct sw_outlets *outlets, struct sw_profile *profile)
{
    if (!profile->spans.count)
        return;
    /* A machine may get its name after we have started. */
    struct utsname system = {0};
    uname(&system);
    sw_attributes shared = {0};
    sw_attributes_set(&shared, "host.name", system.nodename);
    if (outlets->exporter)
        sw_exporter_submit(outlets->exporter,
                           &(struct sw_period){profile, outlets->options->filter, shared,
                                               outlets->options->labels});
    if (outlets->options->folder)
        store(outlets, profile, &shared);
    sw_attributes_free(&shared);
}

void sw_outlets_stop(struct sw_outlets *outlets)
{
    if (outlets->exporter)
        sw_exporter_stop(outlets->exporter, PATIENCE_NS);
}

void sw_outlets_say_counts(struct sw_outlets *outlets)
{
    const struct sw_archive_counts *files = &outlets->archive.counts;
    if (outlets->options->folder)
        sw_say("%s: %s written (%s bytes), %s deleted for room, %s dropped", outlets->archive.path,
               sw_text_number(files->written).text, sw_text_number(files->written_bytes).text,
               sw_text_number(files->removed).text, sw_text_number(files->failed).text);
    struct sw_delivery delivery;
    for (size_t i = 0; outlets->exporter && sw_exporter_delivery(outlets->exporter, i, &delivery);
         i++) {
        SW_AUTO_FREE char *line = sw_delivery_describe(&delivery);
        sw_say("%s", line);
    }
}

void sw_outlets_close(struct sw_outlets *outlets)
{
    if (outlets->exporter)
        sw_exporter_free(outlets->exporter);
    sw_archive_close(&outlets->archive);
}
