/* read_facts FILE: prints, as JSON, what a reader makes of a file besides its stacks. */
#include "api/formats.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

static void print_facts(const struct sw_profile *profile)
{
    printf("{\"engine\": \"%s\", \"runtime\": \"%s\", \"rate_hz\": %u, \"elapsed_ns\": %" PRIu64
           ", \"lacks_times\": %d, \"threads\": %zu, \"resident_kb\": [",
           sw_strings_get(&profile->strings, profile->engine), sw_profile_runtime(profile),
           profile->rate_hz, profile->counters.elapsed_ns, profile->lacks_times,
           profile->threads.count);
    SW_VECTOR_EACH (reading, &profile->memory)
        printf("%s%" PRIu64, reading == profile->memory.items ? "" : ", ",
               reading->resident_bytes / 1024);
    printf("], \"spans\": [");
    SW_VECTOR_EACH (span, &profile->spans)
        printf("%s{\"tid\": %d, \"count\": %u, \"time_ns\": %" PRIu64 ", \"duration_ns\": %" PRIu64
               "}",
               span == profile->spans.items ? "" : ", ", profile->threads.items[span->thread].tid,
               span->count, span->time_ns, span->duration_ns);
    printf("]}\n");
}

int main(int count, char **words)
{
    SW_AUTO_FD int fd = count == 2 ? open(words[1], O_RDONLY) : -1;
    struct sw_input input = {.fd = fd};
    struct sw_profile profile = {0};
    struct sw_reading reading = {&input, NULL, SW_DETAIL_TIMES, .profile = &profile};
    struct sw_error error;
    bool read = sw_format_read(&reading, &error);
    if (read)
        print_facts(&profile);
    else
        fprintf(stderr, "%s\n", error.message);
    sw_reading_end(&reading);
    sw_input_close(&input);
    sw_profile_free(&profile);
    return !read;
}
