#include "base/cursor.h"
#include "base/sort.h"
#include "base/string_table.h"
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    uint64_t expected[512] = {0};
    struct sw_map map = {0};
    for (uint64_t step = 1; step < 50000; step++) {
        uint64_t dice = sw_hash_word(step), key = dice % SW_COUNT(expected);
        expected[key] = dice >> 63 ? step : 0;
        if (expected[key])
            sw_map_put(&map, key, step);
        else
            sw_map_remove(&map, key);
        uint64_t other = (dice >> 16) % SW_COUNT(expected);
        assert_int_equal(sw_map_get(&map, other), expected[other]);
    }
    size_t count = 0;
    for (size_t key = 0; key < SW_COUNT(expected); key++)
        count += expected[key] != 0;
    assert_int_equal(map.count, count);
    sw_map_free(&map);
}

static void equal_strings_share_a_number_and_never_move(void **state)
{
    (void)state;
    struct sw_strings strings = {0};
    assert_int_equal(sw_strings_add(&strings, ""), 0);
    const char *first = sw_strings_get(&strings, sw_strings_add_length(&strings, "0 and more", 1));
    for (int i = 0; i < 20000; i++) {
        char text[16];
        snprintf(text, sizeof text, "%d", i % 10000);
        assert_int_equal(sw_strings_add(&strings, text), i % 10000 + 1);
    }
    assert_ptr_equal(sw_strings_get(&strings, 1), first);
    sw_strings_free(&strings);
}

static void an_arena_aligns_to_eight_bytes(void **state)
{
    (void)state;
    struct sw_arena arena = {0};
    for (size_t size = 1; size < 100; size++)
        assert_int_equal((uintptr_t)sw_arena_alloc(&arena, size) % 8, 0);
    sw_arena_free(&arena);
}

static void a_cursor_fails_at_the_end_and_stays_failed(void **state)
{
    (void)state;
    const uint8_t bytes[] = {0xe5, 0x8e, 0x26, 0x34, 0x12, 0x01};
    struct sw_cursor cursor = {.bytes = {bytes, sizeof bytes}};
    assert_int_equal(sw_cursor_varint(&cursor), 624485);
    assert_int_equal(sw_cursor_number(&cursor, 2), 0x1234);
    assert_int_equal(sw_cursor_number(&cursor, 2), 0);
    assert_int_equal(sw_cursor_number(&cursor, 1), 0);
    assert_true(cursor.failed);
    assert_int_equal(cursor.position, 5);
}

static void printable_text_escapes_all_but_good_utf8(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"größe 计算 🐍", "größe 计算 🐍"},
        {"\t\x7f\xc2\x9b", "\\x09\\x7f\\u009b"},
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past the last character */
        {"\xe2\x82", "\\xe2\\x82"},                   /* cut short */
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        SW_AUTO_FREE char *printable = sw_text_printable(cases[i][0]);
        assert_string_equal(printable, cases[i][1]);
    }
    assert_int_equal(sw_text_length(cases[0][0]), 10);
}

static void numbers_get_commas(void **state)
{
    (void)state;
    assert_string_equal(sw_text_number(999).text, "999");
    assert_string_equal(sw_text_number(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void output_longer_than_its_buffer_arrives_whole(void **state)
{
    (void)state;
    SW_AUTO_FD int fd = memfd_create("output", 0);
    struct sw_output output = {.fd = fd};
    sw_output_format(&output, "%50000s", "end");
    assert_true(sw_output_flush(&output));
    char end[8] = "";
    assert_int_equal(pread(fd, end, sizeof end, 49996), 4);
    assert_string_equal(end, " end");
}

static void sorting_orders_by_key_and_keeps_ties_in_order(void **state)
{
    (void)state;
    static const uint64_t masks[] = {0, 0xf, 0xff00ff, 0xffffff, UINT64_MAX};
    for (size_t round = 0; round < SW_COUNT(masks); round++) {
        struct {
            uint64_t key, origin;
        } items[1000];
        for (size_t i = 0; i < SW_COUNT(items); i++) {
            items[i].key = sw_hash_word(i) & masks[round];
            items[i].origin = i;
        }
        sw_sort_by_key(items, SW_COUNT(items), sizeof *items);
        for (size_t i = 1; i < SW_COUNT(items); i++) {
            assert_int_equal(items[i].key, sw_hash_word(items[i].origin) & masks[round]);
            assert_true(items[i - 1].key < items[i].key || (items[i - 1].key == items[i].key &&
                                                            items[i - 1].origin < items[i].origin));
        }
    }
}

static void a_search_counts_the_keys_up_to_its_own(void **state)
{
    (void)state;
    static const uint64_t keys[] = {2, 4, 4, 4, 7}, expected[] = {0, 0, 1, 1, 4, 4, 4, 5, 5};
    for (uint64_t key = 0; key < SW_COUNT(expected); key++)
        assert_int_equal(sw_sorted_count_up_to(keys, SW_COUNT(keys), sizeof *keys, key),
                         expected[key]);
    assert_int_equal(sw_sorted_count_up_to(NULL, 0, sizeof *keys, 1), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(equal_strings_share_a_number_and_never_move),
        cmocka_unit_test(an_arena_aligns_to_eight_bytes),
        cmocka_unit_test(a_cursor_fails_at_the_end_and_stays_failed),
        cmocka_unit_test(printable_text_escapes_all_but_good_utf8),
        cmocka_unit_test(sorting_orders_by_key_and_keeps_ties_in_order),
        cmocka_unit_test(a_search_counts_the_keys_up_to_its_own),
        cmocka_unit_test(numbers_get_commas),
        cmocka_unit_test(output_longer_than_its_buffer_arrives_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
