#include "format/jitlog.h"

#include "jitlog/reader.h"

#include <errno.h>
#include <string.h>

enum {
    BYTES_A_RECORD = 32 /* of the log, which take about as much memory as one of a profile's */
};

bool sw_jitlog_read(struct sw_input *input, struct sw_jit_forest *forest, uint8_t **copy,
                    struct sw_error *warning, struct sw_error *error)
{
    struct sw_jit_reader *reader = sw_jit_reader_open(forest);
    SW_VECTOR(uint8_t) kept = {0};
    size_t left = 0;
    while (!sw_jit_reader_stopped(reader) &&
           sw_input_affords(input, forest->size / BYTES_A_RECORD)) {
        /* Doubling keeps a long record from being read over and over. */
        struct sw_bytes bytes = sw_input_look(input, 2 * left + 1);
        if (!bytes.data || bytes.size == left)
            break;
        size_t taken = sw_jit_reader_feed(reader, bytes);
        if (copy && taken) {
            SW_VECTOR_RESERVE(&kept, kept.count + taken);
            memcpy(kept.items + kept.count, bytes.data, taken);
            kept.count += taken;
            *copy = kept.items;
        }
        sw_input_pass(input, taken);
        left = bytes.size - taken;
    }
    bool is_damaged = sw_jit_reader_stopped(reader);
    bool is_log = sw_jit_reader_close(reader, left, warning, error);
    errno = input->failure;
    if (input->failure)
        return sw_fail_errno(error, "cannot be read");
    if (is_log && input->fault && !is_damaged)
        sw_fail(warning, "%s; what comes before is shown", input->fault);
    return is_log;
}
