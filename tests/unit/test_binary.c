/* Files that change under a view, and files that a core names. */
#include "binary/core_binaries.h"
#include "binary/elf_file.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static volatile sig_atomic_t signals_seen;

static void count_signal(int number)
{
    signals_seen += number == SIGBUS;
}

static void a_view_stays_safe_after_a_signal_for_the_program(void **state)
{
    (void)state;
    const sighandler_t handlers[] = {count_signal, SIG_IGN};
    for (size_t i = 0; i < SW_COUNT(handlers); i++) {
        signal(SIGBUS, handlers[i]);
        SW_AUTO_FD int fd = memfd_create("view", 0);
        assert_int_equal(write(fd, "x", 1), 1);
        struct sw_file_view view;
        assert_true(sw_file_view_of_file(&view, fd, NULL));
        raise(SIGBUS);
        struct sigaction now;
        sigaction(SIGBUS, NULL, &now);
        assert_true(now.sa_handler != handlers[i]); /* or the read below might never end */
        assert_int_equal(ftruncate(fd, 0), 0);
        assert_int_equal(*(volatile uint8_t *)view.data, 0);
        sw_file_view_close(&view);
        assert_true(signal(SIGBUS, SIG_DFL) == handlers[i]);
    }
    assert_int_equal(signals_seen, 1);
}

/* An ELF file of one segment, with no build id. */
static int make_library(size_t memory_size)
{
    struct {
        ElfW(Ehdr) header;
        ElfW(Phdr) segment;
    } file = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, SW_BY_WORD(ELFCLASS64, ELFCLASS32), ELFDATA2LSB,
          EV_CURRENT},
         .e_type = ET_DYN,
         .e_phoff = sizeof file.header,
         .e_phnum = 1},
        {.p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = sizeof file, .p_memsz = memory_size},
    };
    int fd = memfd_create("library", 0);
    assert_int_equal(write(fd, &file, sizeof file), sizeof file);
    assert_int_equal(ftruncate(fd, 0x1000), 0);
    return fd;
}

/* Whether a core that holds all of `mapped` accepts the file that now has its name. */
static bool is_accepted(int mapped, int stored)
{
    struct sw_core core = {.fd = dup(mapped)};
    SW_AUTO_FREE char *path = sw_format_text("/proc/self/fd/%d", stored);
    SW_VECTOR_PUSH(&core.areas,
                   {0x10000, 0x11000, 0, 0x1000, PF_R, sw_strings_add(&core.paths, path), 0});
    SW_VECTOR_PUSH(&core.files, -1);
    SW_VECTOR_PUSH(&core.files, -1);
    struct sw_core_binaries binaries = {0};
    struct sw_maps maps = {0};
    struct sw_core_hints hints = {.core_path = "/nowhere/core"};
    assert_true(sw_core_binaries_find(&binaries, &core, &hints, &maps, NULL));
    bool is_found = core.files.items[1] >= 0;
    assert_int_equal(binaries.lost.count, !is_found);
    sw_maps_free(&maps);
    sw_core_binaries_free(&binaries);
    sw_core_close(&core);
    return is_found;
}

static void without_a_build_id_the_segments_tell_a_library(void **state)
{
    (void)state;
    SW_AUTO_FD int library = make_library(0x1000);
    SW_AUTO_FD int rebuilt = make_library(0x2000);
    assert_true(is_accepted(library, library));
    assert_false(is_accepted(library, rebuilt));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_view_stays_safe_after_a_signal_for_the_program),
        cmocka_unit_test(without_a_build_id_the_segments_tell_a_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
