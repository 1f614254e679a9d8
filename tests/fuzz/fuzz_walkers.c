/* A libFuzzer target for all that walks a target's memory: frames, values, locks, tasks and the C
 * stack. An input is a list of changes to the core of a real interpreter, which is then dumped.
 *
 * The cores are the files that match SW_FUZZ_CORES. Only words that a dump reads are changed. */
#include "capture/dump/dumper.h"
#include "findings/findings.h"
#include "view/dump.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names */
ssize_t __real_pread64(int fd, void *buffer, size_t size, off_t offset);
ssize_t __wrap_pread64(int fd, void *buffer, size_t size, off_t offset);

enum {
    WORD = sizeof(uintptr_t),
};

struct word {
    uint64_t offset; /* in the core */
    uintptr_t value;
};

struct core {
    const char *path;
    ino_t inode;
    SW_VECTOR(struct word) words; /* read by a dump of the unchanged core, and not zero */
};

static SW_VECTOR(struct core) cores;
static struct core *current;
static bool is_learning;
static SW_VECTOR(struct word) changes;

static void learn(const uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t at = -offset % WORD; at + WORD <= size; at += WORD) {
        struct word word = {offset + at, 0};
        memcpy(&word.value, bytes + at, WORD);
        if (word.value)
            SW_VECTOR_PUSH(&current->words, word);
    }
}

ssize_t __wrap_pread64(int fd, void *buffer, size_t size, off_t offset)
{
    ssize_t count = __real_pread64(fd, buffer, size, offset);
    struct stat file;
    if (count < WORD || !current || fstat(fd, &file) < 0 || file.st_ino != current->inode)
        return count;
    if (is_learning)
        learn(buffer, count, offset);
    SW_VECTOR_EACH (change, &changes)
        if (change->offset - offset <= (size_t)count - WORD)
            memcpy((char *)buffer + (change->offset - offset), &change->value, WORD);
    return count;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool dump_current(void)
{
    struct sw_dump_options options = {
        .core = current->path, .native = true, .source = true, .tasks = true, .detail = 2};
    struct sw_dump dump = {0};
    struct sw_error error;
    bool taken = sw_dump_take(&options, &dump, &error);
    if (taken) {
        SW_AUTO_FD int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        struct sw_output output = {.fd = nowhere};
        struct sw_findings findings = sw_findings_of_dump(&dump);
        struct sw_dump_view view = {
            .dump = &dump, .findings = &findings, .variables = true, .tasks = true};
        sw_dump_write(&view, (struct sw_style){0}, &output);
        sw_dump_write_json(&view, &output);
        sw_output_flush(&output);
        sw_findings_free(&findings);
    }
    sw_dump_free(&dump);
    return taken;
}

static void find_cores(void)
{
    static glob_t found;
    const char *pattern = getenv("SW_FUZZ_CORES");
    if (!pattern || glob(pattern, 0, NULL, &found) != 0 || !found.gl_pathc) {
        puts("SW_FUZZ_CORES matches no file");
        exit(1);
    }
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat file = {0};
        stat(found.gl_pathv[i], &file);
        SW_VECTOR_PUSH(&cores, (struct core){found.gl_pathv[i], .inode = file.st_ino});
    }
    unsetenv("DEBUGINFOD_URLS");
}

static void choose_core(uint8_t number)
{
    current = &cores.items[number % cores.count];
    changes.count = 0;
    is_learning = !current->words.count;
    if (is_learning && !dump_current())
        abort();
    is_learning = false;
}

/* A neighbour's value is often a pointer of the same type, and so makes cycles. */
static void add_change(const uint8_t bytes[8])
{
    uint32_t place, operand;
    memcpy(&place, bytes, sizeof place);
    memcpy(&operand, bytes + sizeof place, sizeof operand);
    size_t count = current->words.count, index = place % count, rest = operand / 8;
    struct word word = current->words.items[index];
    uintptr_t values[] = {
        0,
        UINTPTR_MAX >> rest % (8 * WORD),
        rest,
        word.value + (int8_t)rest,
        word.value + (uintptr_t)(int8_t)rest * WORD,
        word.value ^ (uintptr_t)1 << rest % (8 * WORD),
        current->words.items[rest % count].value,
        current->words.items[(index + (int8_t)rest) % count].value,
    };
    SW_VECTOR_PUSH(&changes, (struct word){word.offset, values[operand % SW_COUNT(values)]});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!cores.count)
        find_cores();
    if (!size)
        return 0;
    choose_core(data[0]);
    for (size_t at = 1; at + 8 <= size; at += 8)
        add_change(data + at);
    dump_current();
    return 0;
}
