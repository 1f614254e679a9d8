/* Refuses every back end: this build has none yet. */
#include "export/exporter.h"

bool sw_exporter_is_wanted(const struct sw_exporter_options *options)
{
    return options->otlp_url || options->pyroscope_url;
}

struct sw_exporter *sw_exporter_start(const struct sw_exporter_options *options,
                                      struct sw_error *error)
{
    (void)options;
    sw_fail(error, "this build cannot send to a back end; use --dir");
    return NULL;
}
void sw_exporter_submit(struct sw_exporter *exporter, const struct sw_period *period)
{
    (void)exporter, (void)period;
}
void sw_exporter_stop(struct sw_exporter *exporter, uint64_t patience_ns)
{
    (void)exporter, (void)patience_ns;
}
bool sw_exporter_delivery(struct sw_exporter *exporter, size_t index, struct sw_delivery *delivery)
{
    (void)exporter, (void)index, (void)delivery;
    return false;
}
char *sw_delivery_describe(const struct sw_delivery *delivery)
{
    return sw_copy_text(delivery->back_end);
}
void sw_exporter_free(struct sw_exporter *exporter)
{
    (void)exporter;
}
