/* send_periods [--otlp URL] [--pyroscope URL] [--spool DIR] [--spool-limit BYTES] [--mode MODE]
 *              [--label KEY=VALUE]
 * Sends recordings as the agent sends its periods. Each line of input names a file, or is empty;
 * each is answered with the counts, as JSON. The end of the input is the stop. */
#include "api/formats.h"
#include "base/clock.h"
#include "export/exporter.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void tell(void *context, const char *message)
{
    fprintf(context, "%s\n", message);
}

static void print_counts(struct sw_exporter *exporter)
{
    struct sw_delivery counts;
    printf("[");
    for (size_t i = 0; sw_exporter_delivery(exporter, i, &counts); i++) {
        SW_AUTO_FREE char *text = sw_delivery_describe(&counts);
        printf("%s{", i ? ", " : "");
#define PRINT(name) printf("\"" #name "\": %" PRIu64 ", ", counts.name)
        PRINT(delivered), PRINT(delivered_bytes), PRINT(waiting), PRINT(retries), PRINT(duplicates);
        PRINT(overflowed), PRINT(refused), PRINT(damaged), PRINT(unsaved), PRINT(rejected);
        printf("\"text\": \"%s\"}", text);
    }
    printf("]\n");
    fflush(stdout);
}

static void submit(struct sw_exporter *exporter, struct sw_period period, const char *path)
{
    SW_AUTO_FD int fd = open(path, O_RDONLY);
    struct sw_input input = {.fd = fd};
    struct sw_profile profile = {0};
    struct sw_reading reading = {&input, NULL, SW_DETAIL_TIMES, .profile = &profile};
    struct sw_error error;
    period.profile = &profile;
    if (sw_format_read(&reading, &error))
        sw_exporter_submit(exporter, &period);
    else
        tell(stderr, error.message);
    sw_reading_end(&reading);
    sw_input_close(&input);
    sw_profile_free(&profile);
}

static bool take_option(const char *name, const char *value, struct sw_exporter_options *options,
                        struct sw_period *period, struct sw_error *error)
{
    if (strcmp(name, "--label") == 0)
        return sw_attributes_set_label(&period->labels, value, error);
    if (strcmp(name, "--mode") == 0)
        return sw_mode_find(value, &period->filter.mode, error);
    if (strcmp(name, "--otlp") == 0)
        options->otlp_url = value;
    else if (strcmp(name, "--pyroscope") == 0)
        options->pyroscope_url = value;
    else if (strcmp(name, "--spool") == 0)
        options->spool = value;
    else if (strcmp(name, "--spool-limit") == 0)
        options->spool_bytes = strtoull(value, NULL, 10);
    else
        return sw_fail(error, "unknown option %s", name);
    return true;
}

int main(int count, char **words)
{
    struct sw_exporter_options options = {.tell = tell, .context = stderr};
    struct sw_period period = {.filter.process_roots = true};
    struct sw_error error = {0};
    bool is_sound = true;
    for (int i = 1; i + 1 < count && is_sound; i += 2)
        is_sound = take_option(words[i], words[i + 1], &options, &period, &error);
    struct sw_exporter *exporter = is_sound ? sw_exporter_start(&options, &error) : NULL;
    if (!exporter) {
        tell(stderr, error.message);
        sw_attributes_free(&period.labels);
        return error.code == EINVAL ? 2 : 1;
    }
    for (char line[4096]; fgets(line, sizeof line, stdin); print_counts(exporter)) {
        line[strcspn(line, "\n")] = 0;
        if (*line)
            submit(exporter, period, line);
    }
    sw_exporter_stop(exporter, SW_SECOND);
    print_counts(exporter);
    sw_exporter_free(exporter);
    sw_attributes_free(&period.labels);
    return 0;
}
