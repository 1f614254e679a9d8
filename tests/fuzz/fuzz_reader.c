/* A libFuzzer target for the reader FUZZED_FORMAT. It runs the real commands, so whatever the
 * reader makes of an input goes on through a report, a writer or a comparison. docs/fuzzing.md has
 * more. */
#include "cli/commands.h"
#include "cli/messages.h"
#include "format/format.h"
#include "format/weave.h"
#include "jitlog/reader.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef FUZZED_FORMAT
#define FUZZED_FORMAT sw_weave_format
#endif

/* What follows this in an input is its side file. */
#define SIDE_SEPARATOR "\n--- side file ---\n"

enum {
    OUTPUT_LIMIT = 1 << 20, /* a few bytes may rightly ask for billions of samples to be written */
    WORD_LIMIT = 8,
};

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input's name is added as the first operand. */
static const struct call {
    const struct sw_command *command;
    const char *words[WORD_LIMIT];
} calls[] = {
    {&sw_report_command, {"flat"}},
    {&sw_report_command, {"tree", "--idle", "--internals", "--threads"}},
    {&sw_report_command, {"lines"}},
    {&sw_report_command, {"threads"}},
    {&sw_report_command, {"memory"}},
    {&sw_report_command, {"memory", "--json", "--to", "0.01"}},
    {&sw_report_command, {"flat", "--json", "--no-native", "--from", "0.001"}},
    {&sw_report_command, {"--async"}},
    {&sw_convert_command, {"-o", "-", "-f", "weave"}},
    {&sw_convert_command, {"-o", "-", "-f", "html"}},
    {&sw_convert_command, {"-o", "-", "-f", "flamegraph"}},
    {&sw_convert_command, {"-o", "-", "-f", "raw", "--fold-libraries"}},
    {&sw_convert_command, {"-o", "-", "-f", "vmprof", "--idle"}},
    {&sw_convert_command, {"-o", "-", "-f", "gperftools"}},
    {&sw_convert_command, {"-o", "-", "-f", "pprof"}},
    {&sw_convert_command, {"-o", "-", "-f", "speedscope"}},
    {&sw_convert_command, {"-o", "-", "-f", "chrometrace"}},
    {&sw_convert_command, {"-o", "-", "-f", "gecko"}},
    {&sw_convert_command, {"-o", "-", "-f", "pstats"}},
    {&sw_diff_command, {NULL}},
};

/* A JIT log has no samples, so it is in no table of formats, and has a command of its own. */
static const struct sw_format sw_jitlog_format = {.sniff = sw_jit_sniff};
static const struct call jit_calls[] = {
    {&sw_jit_command, {"--min-percent", "0"}},
    {&sw_jit_command, {"--tree", "-q", "hot(2) | func('a') & !op('b')"}},
    {&sw_jit_command, {"--stage", "noopt"}},
    {&sw_jit_command, {"--code"}},
    {&sw_jit_command, {"--code", "--json", "--at", "2"}},
    {&sw_jit_command, {"--trace", "2", "--json"}},
    {&sw_jit_command, {"--trace", "0x1012"}},
    {&sw_jit_command, {"--embed-source", "-"}},
};

static char *folder, *path, *side_path;

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void remove_files(void)
{
    unlink(path);
    unlink(side_path);
    rmdir(folder);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature */
int LLVMFuzzerInitialize(int *count, char ***words)
{
    (void)count, (void)words;
    unsetenv("DEBUGINFOD_URLS");
    folder = sw_format_text("%s/stackweave-fuzz-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    require(mkdtemp(folder));
    path = sw_format_text("%s/input", folder);
    side_path = sw_format_text("%s%s", path, FUZZED_FORMAT.side_ending ?: ".unused");
    atexit(remove_files);
    int sink = memfd_create("output", MFD_ALLOW_SEALING);
    require(ftruncate(sink, OUTPUT_LIMIT) == 0 && fcntl(sink, F_ADD_SEALS, F_SEAL_GROW) == 0 &&
            dup2(sink, STDOUT_FILENO) >= 0);
    return 0;
}

/* Or no mutation would get past them. A file with a wrong one is left to the ordinary tests. */
static void mend_checksums(uint8_t *data, size_t size)
{
    for (size_t at = SW_WEAVE_HEADER_SIZE; at + SW_WEAVE_CHUNK_HEADER_SIZE <= size;) {
        uint8_t *header = data + at;
        uint32_t stored_size;
        memcpy(&stored_size, header + 4, sizeof stored_size);
        at += SW_WEAVE_CHUNK_HEADER_SIZE + (size_t)stored_size;
        if (at > size)
            return;
        uint32_t checksum =
            sw_weave_checksum(header, header + SW_WEAVE_CHUNK_HEADER_SIZE, stored_size);
        memcpy(header + SW_WEAVE_CHECKSUM_OFFSET, &checksum, sizeof checksum);
    }
}

/* Emptying the file first would make the file system wait for the disk. */
static void save(const char *name, const uint8_t *data, size_t size)
{
    SW_AUTO_FD int fd = open(name, O_WRONLY | O_CREAT, 0600);
    require(sw_write_all(fd, data, size) && ftruncate(fd, (off_t)size) == 0);
}

static void save_input(const uint8_t *data, size_t size)
{
    SW_AUTO_FREE uint8_t *copy = memcpy(sw_alloc(size, 1), data, size);
    if (FUZZED_FORMAT.is_recording)
        mend_checksums(copy, size);
    const uint8_t *side = FUZZED_FORMAT.side_ending
                              ? memmem(copy, size, SIDE_SEPARATOR, strlen(SIDE_SEPARATOR))
                              : NULL;
    save(path, copy, side ? (size_t)(side - copy) : size);
    if (side)
        save(side_path, side + strlen(SIDE_SEPARATOR), copy + size - side - strlen(SIDE_SEPARATOR));
    else
        unlink(side_path);
}

static bool is_of_format(void)
{
    SW_AUTO_FD int fd = open(path, O_RDONLY);
    struct sw_input input = {.fd = fd};
    struct sw_bytes start = sw_input_look(&input, SW_SNIFF_SIZE);
    start.size = SW_MIN(start.size, SW_SNIFF_SIZE);
    bool is = sw_input_check(&input, NULL) && FUZZED_FORMAT.sniff(start);
    sw_input_close(&input);
    return is;
}

static void run(const struct call *call)
{
    char *words[WORD_LIMIT + 2] = {path, path};
    size_t first = call->command == &sw_diff_command ? 2 : 1;
    memcpy(words + first, call->words, sizeof call->words);
    struct sw_arguments arguments;
    struct sw_error error;
    require(sw_options_parse(words, call->command->groups, &arguments, &error));
    lseek(STDOUT_FILENO, 0, SEEK_SET);
    /* A call that has gone out of date would test nothing. */
    require(call->command->run(&arguments) != SW_EXIT_WRONG_CALL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    save_input(data, size);
    uint64_t hash = sw_hash_bytes(data, size);
    if (is_of_format())
        run(FUZZED_FORMAT.sniff == sw_jitlog_format.sniff ? &jit_calls[hash % SW_COUNT(jit_calls)]
                                                          : &calls[hash % SW_COUNT(calls)]);
    return 0;
}
