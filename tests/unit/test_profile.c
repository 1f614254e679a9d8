/* Seeded random profiles, through the call tree and the .weave format. */
#include "format/weave.h"
#include "format/weave_reader.h"
#include "format/weave_writer.h"
#include "profile/hot_paths.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    APPENDS = 4,
    SPANS_PER_APPEND = 12,
};

static uint32_t roll(uint64_t *seed, uint32_t sides)
{
    return sw_hash_word(sw_hash_word(++*seed)) % sides;
}

static uint32_t random_name(struct sw_profile *profile, uint64_t *seed)
{
    char name[] = {'a' + roll(seed, 8), 0};
    return sw_strings_add(&profile->strings, name);
}

static uint32_t random_stack(struct sw_profile *profile, uint64_t *seed, uint32_t depth)
{
    uint32_t stack = 0;
    while (depth--) {
        struct sw_frame frame = {.name = random_name(profile, seed), .kind = roll(seed, 2)};
        frame.flags = roll(seed, 2) ? SW_FRAME_LIBRARY : 0;
        frame.file = frame.name;
        frame.line = (int32_t)roll(seed, 3) - 1;
        stack = sw_profile_stack(profile, stack, sw_profile_frame(profile, &frame));
    }
    return stack;
}

/* Also changes an old process and an old thread. */
static void grow(struct sw_profile *profile, uint64_t seed, uint32_t deepest)
{
    SW_VECTOR_PUSH(&profile->processes, (struct sw_profile_process){.pid = roll(&seed, 99)});
    SW_VECTOR_PUSH(&profile->threads, (struct sw_profile_thread){.tid = roll(&seed, 99)});
    profile->processes.items[0].command = random_name(profile, &seed);
    profile->threads.items[0].name = random_name(profile, &seed);
    profile->counters.ticks += SPANS_PER_APPEND;
    for (int i = 0; i < SPANS_PER_APPEND; i++) {
        struct sw_span span = {.time_ns = sw_hash_word(seed), .duration_ns = seed};
        span.count = 1 + roll(&seed, 5);
        span.thread = roll(&seed, profile->threads.count);
        span.state = roll(&seed, SW_STATE_COUNT);
        span.stack = random_stack(profile, &seed, roll(&seed, deepest));
        SW_VECTOR_PUSH(&profile->spans, span);
    }
}

struct example {
    int fd;
    struct sw_profile expected; /* grown alike, but never written */
    off_t ends[APPENDS], size;
    size_t stacks_kept;
};

static struct example make_example(uint64_t seed, uint32_t deepest)
{
    struct example example = {.fd = memfd_create("weave", 0)};
    struct sw_profile streamed = {0};
    struct sw_weave_writer *writer = sw_weave_writer_open(example.fd, NULL);
    for (uint64_t i = 0; i < APPENDS; i++) {
        grow(&streamed, seed << 32 | i << 24, deepest);
        grow(&example.expected, seed << 32 | i << 24, deepest);
        assert_true(sw_weave_writer_append(writer, &streamed, NULL));
        example.ends[i] = lseek(example.fd, 0, SEEK_CUR);
    }
    assert_true(sw_weave_writer_finish(writer, NULL));
    example.size = lseek(example.fd, 0, SEEK_CUR);
    example.stacks_kept = streamed.stacks.count;
    sw_weave_writer_free(writer);
    sw_profile_free(&streamed);
    return example;
}

static void free_example(struct example *example)
{
    close(example->fd);
    sw_profile_free(&example->expected);
}

static struct sw_profile read_back(int fd, enum sw_detail detail, bool whole)
{
    struct sw_profile profile = {0};
    struct sw_error warning;
    lseek(fd, 0, SEEK_SET);
    assert_true(sw_weave_read(fd, detail, &profile, &warning, NULL));
    assert_int_equal(!warning.message[0], whole);
    return profile;
}

#define ASSERT_SAME(a, b, table)                                                                   \
    do {                                                                                           \
        assert_int_equal((a).table.count, (b).table.count);                                        \
        assert_memory_equal((a).table.items, (b).table.items,                                      \
                            (a).table.count * sizeof *(a).table.items);                            \
    } while (0)

static void check_round_trip(struct example *example)
{
    struct sw_profile read = read_back(example->fd, SW_DETAIL_TIMES, true);
    ASSERT_SAME(read, example->expected, frames);
    ASSERT_SAME(read, example->expected, stacks);
    ASSERT_SAME(read, example->expected, processes);
    ASSERT_SAME(read, example->expected, threads);
    ASSERT_SAME(read, example->expected, spans);
    assert_memory_equal(&read.counters, &example->expected.counters, sizeof read.counters);
    sw_profile_free(&read);
    free_example(example);
}

static void a_streamed_profile_reads_back_the_same(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct example example = make_example(seed, 8);
        check_round_trip(&example);
    }
}

static void the_writer_forgets_stacks_and_the_file_keeps_them(void **state)
{
    (void)state;
    struct example example = make_example(1, 20000);
    assert_true(example.stacks_kept < example.expected.stacks.count / 2);
    check_round_trip(&example);
}

static void totals_need_fewer_spans_and_give_the_same_tree(void **state)
{
    (void)state;
    struct example example = make_example(2, 2);
    struct sw_profile totals = read_back(example.fd, SW_DETAIL_TOTALS, true);
    assert_true(totals.spans.count < example.expected.spans.count);
    struct sw_filter filter = {.thread_roots = true};
    struct sw_tree a = sw_tree_build(&totals, &filter, SW_ORDER_BY_TEXT);
    struct sw_tree b = sw_tree_build(&example.expected, &filter, SW_ORDER_BY_TEXT);
    ASSERT_SAME(a, b, nodes);
    sw_tree_free(&a);
    sw_tree_free(&b);
    sw_profile_free(&totals);
    free_example(&example);
}

static void check_damage_at(const struct example *example, off_t offset)
{
    size_t appends = 0;
    while (appends < APPENDS && example->ends[appends] <= offset)
        appends++;
    struct sw_profile read = read_back(example->fd, SW_DETAIL_TIMES, false);
    assert_int_equal(read.spans.count, appends * SPANS_PER_APPEND);
    sw_profile_free(&read);
}

static void a_cut_at_any_byte_keeps_what_precedes_it(void **state)
{
    (void)state;
    struct example example = make_example(3, 4);
    for (off_t size = example.size - 1; size >= SW_WEAVE_HEADER_SIZE; size--) {
        assert_int_equal(ftruncate(example.fd, size), 0);
        check_damage_at(&example, size);
    }
    free_example(&example);
}

static void a_flipped_bit_in_any_byte_keeps_what_precedes_it(void **state)
{
    (void)state;
    struct example example = make_example(4, 4);
    uint8_t *bytes = mmap(NULL, example.size, PROT_READ | PROT_WRITE, MAP_SHARED, example.fd, 0);
    for (off_t offset = SW_WEAVE_HEADER_SIZE; offset < example.size; offset++) {
        bytes[offset] ^= 1 << offset % 8;
        check_damage_at(&example, offset);
        bytes[offset] ^= 1 << offset % 8;
    }
    munmap(bytes, example.size);
    free_example(&example);
}

/* The records of an example's first chunk, spoiled, under a checksum that is right. */
static int spoil_records(const struct example *example, uint64_t seed)
{
    uint8_t file[4096], stored[4096];
    uint8_t *header = file + SW_WEAVE_HEADER_SIZE, *records = header + SW_WEAVE_CHUNK_HEADER_SIZE;
    assert_true(pread(example->fd, file, records - file, 0) > 0);
    ssize_t stored_size = pread(example->fd, stored, sizeof stored, records - file);
    uLongf size = file + sizeof file - records;
    assert_int_equal(uncompress(records, &size, stored, stored_size), Z_OK);
    for (int i = 0; i < 3; i++)
        records[roll(&seed, size)] = roll(&seed, seed % 2 ? 16 : 256);
    uint32_t fields[4] = {SW_WEAVE_CHUNK_RECORDS, size, size};
    fields[3] = sw_weave_checksum((uint8_t *)fields, records, size);
    memcpy(header, fields, sizeof fields);
    int fd = memfd_create("spoiled", 0);
    assert_true(write(fd, file, records + size - file) > 0);
    return fd;
}

static void records_that_lie_still_give_a_sound_profile(void **state)
{
    (void)state;
    struct example example = make_example(5, 6);
    struct sw_filter filter = {.mode = SW_MODE_WALL, .process_roots = true, .thread_roots = true};
    for (uint64_t seed = 0; seed < 3000; seed++) {
        SW_AUTO_FD int fd = spoil_records(&example, seed << 8);
        struct sw_profile read = read_back(fd, SW_DETAIL_TOTALS, false);
        struct sw_tree tree = sw_tree_build(&read, &filter, SW_ORDER_HOTTEST_FIRST);
        assert_int_equal(tree.nodes.items[0].total, sw_profile_samples(&read, SW_MODE_WALL));
        struct sw_hot_paths hot = sw_hot_paths_find(&read, &filter, (struct sw_hot_query){0});
        assert_int_equal(hot.causes.tree.nodes.items[0].total, tree.nodes.items[0].total);
        sw_hot_paths_free(&hot);
        sw_tree_free(&tree);
        sw_profile_free(&read);
    }
    free_example(&example);
}

static uint64_t count_samples_in(const struct sw_profile *profile, const char *name)
{
    uint64_t samples = 0;
    SW_VECTOR_EACH (span, &profile->spans) {
        bool found = !span->stack && strcmp(name, SW_MARKER_EMPTY) == 0;
        for (uint32_t at = span->stack; at; at = profile->stacks.items[at - 1].caller) {
            uint32_t text = profile->frames.items[profile->stacks.items[at - 1].frame].name;
            found |= strcmp(sw_strings_get(&profile->strings, text), name) == 0;
        }
        samples += found ? span->count : 0;
    }
    return samples;
}

static void totals_agree_with_walking_every_stack(void **state)
{
    (void)state;
    struct sw_filter filter = {.mode = SW_MODE_WALL, .lines = SW_LINES_NONE};
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct sw_profile profile = {0};
        grow(&profile, seed << 24, 12);
        struct sw_tree tree = sw_tree_build(&profile, &filter, SW_ORDER_HOTTEST_FIRST);
        size_t count;
        SW_AUTO_FREE struct sw_total *totals = sw_tree_totals(&tree, &count);
        uint64_t self = 0;
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(totals[i].total, count_samples_in(&profile, totals[i].label->name));
            self += totals[i].self;
        }
        assert_int_equal(self, sw_profile_samples(&profile, SW_MODE_WALL));
        sw_tree_free(&tree);
        sw_profile_free(&profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_streamed_profile_reads_back_the_same),
        cmocka_unit_test(the_writer_forgets_stacks_and_the_file_keeps_them),
        cmocka_unit_test(totals_need_fewer_spans_and_give_the_same_tree),
        cmocka_unit_test(a_cut_at_any_byte_keeps_what_precedes_it),
        cmocka_unit_test(a_flipped_bit_in_any_byte_keeps_what_precedes_it),
        cmocka_unit_test(records_that_lie_still_give_a_sound_profile),
        cmocka_unit_test(totals_agree_with_walking_every_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
