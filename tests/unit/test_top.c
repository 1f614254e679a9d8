#include "base/clip.h"
#include "base/clock.h"
#include "format/weave_reader.h"
#include "format/weave_writer.h"
#include "view/top_tally.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    SPANS_A_SECOND = 25,
    DEPTH = 60,
    SECONDS = 300,
};

/* A recursion that never repeats itself: the stacks would grow for ever. */
static void add_second(struct sw_profile *profile, uint64_t *random)
{
    for (int i = 0; i < SPANS_A_SECOND; i++) {
        *random = sw_hash_word(*random);
        uint32_t stack = 0;
        for (int depth = 0; depth < DEPTH; depth++) {
            struct sw_frame frame = {.name = sw_strings_add(&profile->strings, "recurse"),
                                     .file = sw_strings_add(&profile->strings, "job.py"),
                                     .line = 1 + (int32_t)(*random >> depth & 1)};
            stack = sw_profile_stack(profile, stack, sw_profile_frame(profile, &frame));
        }
        struct sw_span span = {profile->counters.elapsed_ns, SW_SECOND / SPANS_A_SECOND, 1,
                               .stack = stack};
        SW_VECTOR_PUSH(&profile->spans, span);
        profile->counters.elapsed_ns += span.duration_ns;
        profile->counters.ticks++;
    }
}

/* Passes the file on through the pipe in small pieces, which end anywhere within a chunk. */
static void follow(int file, off_t *at, int pipe_fd, struct sw_weave_follower *follower,
                   struct sw_top_tally *tally)
{
    char piece[509];
    for (ssize_t got; (got = pread(file, piece, sizeof piece, *at)) > 0; *at += got) {
        assert_int_equal(write(pipe_fd, piece, got), got);
        while (sw_weave_follower_read(follower) == SW_WEAVE_MORE)
            sw_top_tally_add(tally, !sw_weave_follower_needs_stacks(follower));
    }
}

static void a_long_run_loses_no_time_and_keeps_little(void **state)
{
    (void)state;
    struct sw_profile profile = {.mode = SW_MODE_WALL};
    SW_VECTOR_PUSH(&profile.processes, (struct sw_profile_process){.pid = 1});
    SW_VECTOR_PUSH(&profile.threads, (struct sw_profile_thread){.tid = 1});
    int file = memfd_create("recording", 0), ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    struct sw_top_tally tally = {0};
    struct sw_weave_writer *writer = sw_weave_writer_open(file, NULL);
    struct sw_weave_follower *follower = sw_weave_follower_open(ends[0], &tally.profile);
    uint64_t random = 1;
    off_t at = 0;
    for (int second = 0; second < SECONDS; second++) {
        add_second(&profile, &random);
        assert_true(sw_weave_writer_append(writer, &profile, NULL));
        follow(file, &at, ends[1], follower, &tally);
        assert_true(second % 20 || sw_top_tally_close_interval(&tally));
        assert_in_range(tally.profile.spans.count, 0, 10 * SPANS_A_SECOND);
        assert_in_range(tally.profile.stacks.count, 0, 1 << 17);
    }
    const struct sw_top_table *functions = &tally.tables[0][0];
    assert_int_equal(functions->rows.count, 1);
    assert_int_equal(functions->rows.items[0].overall_ns[0], SECONDS * SW_SECOND);
    assert_int_equal(functions->rows.items[0].overall_ns[1], SECONDS * SW_SECOND);
    sw_weave_follower_free(follower);
    sw_weave_writer_free(writer);
    sw_top_tally_free(&tally);
    sw_profile_free(&profile);
}

static void text_is_measured_in_columns(void **state)
{
    (void)state;
    assert_int_equal(sw_text_width("a表e\u0301\U0001f600"), 6);
    assert_int_equal(sw_text_fitting("表示", 3), 3);
    SW_AUTO_FREE char *start = sw_text_clip_end("表示表示", 6);
    SW_AUTO_FREE char *end = sw_text_clip_start("表示表示", 6);
    assert_string_equal(start, "表...");
    assert_string_equal(end, "...示");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_long_run_loses_no_time_and_keeps_little),
        cmocka_unit_test(text_is_measured_in_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
