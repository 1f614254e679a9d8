#include "export/exporter.h"

#include "base/clock.h"
#include "base/text.h"
#include "export/courier.h"
#include "export/process_labels.h"

#include <stdio.h>
#include <string.h>

static const struct sw_back_end *const back_ends[] = {&sw_otlp_back_end, &sw_pyroscope_back_end};

struct sw_exporter {
    struct sw_exporter_options options;
    sw_attributes from_variables;
    struct {
        const struct sw_back_end *back_end;
        struct sw_courier *courier;
    } routes[SW_COUNT(back_ends)];
    size_t route_count;
};

bool sw_exporter_is_wanted(const struct sw_exporter_options *options)
{
    for (size_t i = 0; i < SW_COUNT(back_ends); i++)
        if (back_ends[i]->is_wanted(options))
            return true;
    return false;
}

static bool take_label(void *labels, const char *key, const char *value, struct sw_error *error)
{
    (void)error;
    sw_attributes_set(labels, key, value);
    return true;
}

static bool read_labels(sw_attributes *labels, struct sw_error *error)
{
    static const char *const prefixes[] = {"OTEL_", NULL};
    SW_AUTO_SETTING pairs = sw_setting_find(prefixes, "RESOURCE_ATTRIBUTES");
    SW_AUTO_SETTING service = sw_setting_find(prefixes, "SERVICE_NAME");
    pairs.has_lines = true;
    if (!sw_setting_each_pair(&pairs, take_label, labels, error))
        return false;
    sw_attributes_set(labels, SW_LABEL_SERVICE, service.value);
    return true;
}

/* A wrong setting for one must be found before another sends what its spool holds. */
static bool check_endpoints(const struct sw_exporter_options *options, struct sw_error *error)
{
    bool are_sound = true;
    for (size_t i = 0; i < SW_COUNT(back_ends) && are_sound; i++) {
        struct sw_endpoint endpoint = {0};
        are_sound = !back_ends[i]->is_wanted(options) ||
                    back_ends[i]->find_endpoint(options, &endpoint, error);
        sw_endpoint_free(&endpoint);
    }
    return are_sound;
}

static bool start_couriers(struct sw_exporter *exporter, struct sw_error *error)
{
    for (size_t i = 0; i < SW_COUNT(back_ends); i++) {
        if (!back_ends[i]->is_wanted(&exporter->options))
            continue;
        struct sw_courier *courier = sw_courier_start(back_ends[i], &exporter->options, error);
        if (!courier)
            return false;
        exporter->routes[exporter->route_count].back_end = back_ends[i];
        exporter->routes[exporter->route_count++].courier = courier;
    }
    return true;
}

struct sw_exporter *sw_exporter_start(const struct sw_exporter_options *options,
                                      struct sw_error *error)
{
    struct sw_exporter *exporter = SW_NEW(struct sw_exporter);
    exporter->options = *options;
    if (read_labels(&exporter->from_variables, error) && check_endpoints(options, error) &&
        start_couriers(exporter, error))
        return exporter;
    sw_exporter_stop(exporter, 0);
    sw_exporter_free(exporter);
    return NULL;
}

void sw_exporter_submit(struct sw_exporter *exporter, const struct sw_period *period)
{
    for (size_t i = 0; i < exporter->route_count; i++) {
        struct sw_outbox outbox = sw_courier_outbox(exporter->routes[i].courier);
        exporter->routes[i].back_end->encode(period, &exporter->from_variables, &outbox);
    }
}

void sw_exporter_stop(struct sw_exporter *exporter, uint64_t patience_ns)
{
    uint64_t deadline_ns = sw_now_ns() + patience_ns;
    for (size_t i = 0; i < exporter->route_count; i++)
        sw_courier_ask_to_stop(exporter->routes[i].courier, deadline_ns);
    for (size_t i = 0; i < exporter->route_count; i++)
        sw_courier_await_stop(exporter->routes[i].courier);
}

bool sw_exporter_delivery(struct sw_exporter *exporter, size_t index, struct sw_delivery *delivery)
{
    if (index >= exporter->route_count)
        return false;
    *delivery = sw_courier_delivery(exporter->routes[index].courier);
    return true;
}

char *sw_delivery_describe(const struct sw_delivery *delivery)
{
    const struct {
        uint64_t count;
        const char *name;
    } causes[] = {{delivery->overflowed, "from a full spool"},
                  {delivery->refused, "refused"},
                  {delivery->damaged, "damaged"},
                  {delivery->unsaved, "not saved"}};
    uint64_t dropped = 0;
    char why[256] = "", rejected[64] = "";
    for (size_t i = 0; i < SW_COUNT(causes); i++) {
        if (causes[i].count)
            snprintf(why + strlen(why), sizeof why - strlen(why), "%s%s %s", dropped ? ", " : " (",
                     sw_text_number(causes[i].count).text, causes[i].name);
        dropped += causes[i].count;
    }
    if (delivery->rejected)
        snprintf(rejected, sizeof rejected, ", %s profile%s rejected",
                 sw_text_number(delivery->rejected).text, delivery->rejected == 1 ? "" : "s");
    return sw_format_text(
        "%s: %s delivered (%s bytes), %s waiting, %s dropped%s%s, %s possible duplicate%s%s",
        delivery->back_end, sw_text_number(delivery->delivered).text,
        sw_text_number(delivery->delivered_bytes).text, sw_text_number(delivery->waiting).text,
        sw_text_number(dropped).text, why, dropped ? ")" : "",
        sw_text_number(delivery->duplicates).text, delivery->duplicates == 1 ? "" : "s", rejected);
}

void sw_exporter_free(struct sw_exporter *exporter)
{
    if (!exporter)
        return;
    for (size_t i = 0; i < exporter->route_count; i++)
        sw_courier_free(exporter->routes[i].courier);
    sw_attributes_free(&exporter->from_variables);
    free(exporter);
}
