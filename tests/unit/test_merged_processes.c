#include "profile/merge.h"
#include "profile/tree.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* One sample, of a process whose parent is not known. */
static struct sw_profile profile_of(int32_t pid, const char *command)
{
    struct sw_profile profile = {0};
    struct sw_profile_process process = {pid, .command = sw_strings_add(&profile.strings, command)};
    SW_VECTOR_PUSH(&profile.processes, process);
    SW_VECTOR_PUSH(&profile.threads, (struct sw_profile_thread){.tid = pid});
    SW_VECTOR_PUSH(&profile.spans, (struct sw_span){.count = 1});
    return profile;
}

/* Frees both. */
static struct sw_profile merge(struct sw_profile parts[2])
{
    struct sw_profile merged = sw_profile_merge(parts, 2, &(struct sw_merge_remarks){0});
    sw_profile_free(&parts[0]);
    sw_profile_free(&parts[1]);
    return merged;
}

static void a_label_is_of_every_process_only_if_every_part_has_it(void **state)
{
    (void)state;
    struct sw_profile parts[] = {profile_of(11, "first"), profile_of(12, "second")};
    sw_profile_add_label(&parts[0], SW_EVERY_PROCESS, "host.name", "here");
    sw_profile_add_label(&parts[1], SW_EVERY_PROCESS, "host.name", "here");
    sw_profile_add_label(&parts[1], SW_EVERY_PROCESS, "version", "2");
    struct sw_profile merged = merge(parts);
    assert_int_equal(merged.labels.count, 2);
    assert_int_equal(merged.labels.items[0].process, SW_EVERY_PROCESS);
    assert_string_equal(sw_strings_get(&merged.strings, merged.labels.items[0].value), "here");
    assert_int_equal(merged.labels.items[1].process, 1);
    assert_string_equal(sw_strings_get(&merged.strings, merged.labels.items[1].value), "2");
    sw_profile_free(&merged);
}

static void a_process_without_an_id_is_no_parent(void **state)
{
    (void)state;
    struct sw_profile parts[] = {profile_of(0, "first"), profile_of(12, "second")};
    struct sw_profile merged = merge(parts);
    struct sw_tree tree =
        sw_tree_build(&merged, &(struct sw_filter){.process_roots = true}, SW_ORDER_BY_TEXT);
    assert_string_equal(sw_tree_label(&tree, 3)->text, "process 12:\"second\"");
    assert_int_equal(tree.nodes.items[3].parent, 0);
    sw_tree_free(&tree);
    sw_profile_free(&merged);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_label_is_of_every_process_only_if_every_part_has_it),
        cmocka_unit_test(a_process_without_an_id_is_no_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
