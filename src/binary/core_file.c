#include "binary/core_file.h"

#include "base/sort.h"
#include "base/text.h"
#include "binary/elf_file.h"
#include "walk/architecture.h"

#include <fcntl.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SEGMENT_LIMIT = 1 << 22,
    NOTE_SIZE_LIMIT = 1 << 26,
    NOTE_LIMIT = 1 << 20,
    ARGUMENT_WORDS = 4096, /* from a program's count of arguments up to its random bytes */
};

struct reading {
    struct sw_core *core;
    const char *path;
    struct sw_error *error;
    SW_VECTOR(struct sw_core_area) mapped; /* files */
    size_t note_count;
    bool has_siginfo;
};

/* What users bring in place of a core. */
static const struct {
    const char *magic, *remark;
} impostors[] = {
    {"\x28\xb5\x2f\xfd", "is compressed; unpack it with `zstd -d` or `coredumpctl dump -o FILE`"},
    {"\x04\x22\x4d\x18", "is compressed; unpack it with `lz4 -d` or `coredumpctl dump -o FILE`"},
    {"\xfd\x37\x7a\x58", "is compressed; unpack it with `xz -d`"},
    {"\x1f\x8b", "is compressed; unpack it with `gunzip`"},
    {"ProblemType:", "is a crash report; take its CoreDump out with `apport-unpack`"},
    {"\xcf\xfa\xed\xfe", "is from macOS; stackweave reads the cores of Linux"},
    {"MDMP", "is a minidump; stackweave reads the cores of Linux"},
};

static bool read_whole(const struct sw_core *core, uint64_t offset, void *buffer, size_t size)
{
    return offset <= core->size && pread(core->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static bool read_header(struct reading *reading, ElfW(Ehdr) * header)
{
    const char *path = reading->path;
    struct sw_error *error = reading->error;
    *header = (ElfW(Ehdr)){0};
    if (!reading->core->size)
        return sw_fail(error, "%s is empty; `ulimit -c unlimited` lets a core be written", path);
    if (!read_whole(reading->core, 0, header, SW_MIN(sizeof *header, reading->core->size)))
        return sw_fail_errno(error, "cannot read %s", path);
    for (size_t i = 0; i < SW_COUNT(impostors); i++)
        if (memcmp(header, impostors[i].magic, strlen(impostors[i].magic)) == 0)
            return sw_fail(error, "%s %s", path, impostors[i].remark);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return sw_fail(error, "%s is not a core file", path);
    if (reading->core->size < sizeof *header)
        return sw_fail(error, "%s is cut off inside its header", path);
    if (header->e_ident[EI_DATA] == ELFDATA2LSB && header->e_type != ET_CORE)
        return sw_fail(error, "%s is a program or a library, not a core file", path);
    if (header->e_ident[EI_CLASS] != SW_BY_WORD(ELFCLASS64, ELFCLASS32) ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_machine != SW_ELF_MACHINE)
        return sw_fail(error, "%s is from another kind of machine; this stackweave reads %s", path,
                       SW_ARCHITECTURE_NAME);
    return header->e_phentsize == sizeof(ElfW(Phdr)) ||
           sw_fail(error, "%s is damaged: its header makes no sense", path);
}

static void take_status(struct reading *reading, struct sw_bytes note)
{
    struct sw_core *core = reading->core;
    struct elf_prstatus status;
    if (!sw_elf_item(note, 0, &status, sizeof status) || status.pr_pid <= 0)
        return;
    struct sw_core_thread thread = {.tid = status.pr_pid};
    memcpy(&thread.registers, status.pr_reg, sizeof thread.registers);
    if (!core->threads.count)
        core->signal.si_signo = status.pr_cursig;
    SW_VECTOR_PUSH(&core->threads, thread);
}

static void take_signal(struct reading *reading, struct sw_bytes note)
{
    siginfo_t signal;
    if (!reading->has_siginfo && sw_elf_item(note, 0, &signal, sizeof signal) &&
        signal.si_signo == reading->core->signal.si_signo)
        reading->core->signal = signal;
    reading->has_siginfo = true;
}

static void take_process(struct reading *reading, struct sw_bytes note)
{
    struct sw_core *core = reading->core;
    struct elf_prpsinfo process;
    if (!sw_elf_item(note, 0, &process, sizeof process))
        return;
    core->pid = process.pr_pid;
    core->parent_pid = process.pr_ppid;
    size_t length = strnlen(process.pr_psargs, sizeof process.pr_psargs);
    length -= length && process.pr_psargs[length - 1] == ' ';
    memcpy(core->command, process.pr_psargs, length);
    core->command[length] = '\0';
}

static void take_auxiliary(struct reading *reading, struct sw_bytes note)
{
    ElfW(auxv_t) entry;
    for (size_t i = 0; sw_elf_item(note, i, &entry, sizeof entry); i++) {
        if (entry.a_type == AT_ENTRY)
            reading->core->entry = entry.a_un.a_val;
        if (entry.a_type == AT_SYSINFO_EHDR)
            reading->core->vdso = entry.a_un.a_val;
        if (entry.a_type == AT_RANDOM)
            reading->core->random = entry.a_un.a_val;
    }
}

static void take_files(struct reading *reading, struct sw_bytes note)
{
    struct sw_cursor names = {.bytes = note};
    uint64_t count = sw_cursor_number(&names, SW_WORD_SIZE);
    uint64_t page_size = sw_cursor_number(&names, SW_WORD_SIZE);
    struct sw_cursor table = {
        .bytes = sw_cursor_take(&names, SW_MIN(count, note.size) * 3 * SW_WORD_SIZE)};
    while (sw_cursor_left(&table) && sw_cursor_left(&names)) {
        struct sw_core_area area = {.start = sw_cursor_number(&table, SW_WORD_SIZE)};
        area.end = sw_cursor_number(&table, SW_WORD_SIZE);
        area.file_offset = sw_cursor_number(&table, SW_WORD_SIZE) * page_size;
        const char *name = (const char *)note.data + names.position;
        size_t length = strnlen(name, sw_cursor_left(&names));
        sw_cursor_take(&names, length + 1);
        area.path = sw_strings_add_length(&reading->core->paths, name, length);
        if (area.start < area.end)
            SW_VECTOR_PUSH(&reading->mapped, area);
    }
}

static const struct {
    uint32_t type;
    void (*take)(struct reading *reading, struct sw_bytes note);
} note_kinds[] = {
    {NT_PRSTATUS, take_status}, {NT_SIGINFO, take_signal}, {NT_PRPSINFO, take_process},
    {NT_AUXV, take_auxiliary},  {NT_FILE, take_files},
};

static uint64_t padded(uint32_t size)
{
    return ((uint64_t)size + 3) & ~UINT64_C(3);
}

static void read_notes(struct reading *reading, const ElfW(Phdr) * segment)
{
    struct {
        ElfW(Nhdr) sizes;
        char owner[8];
    } head;
    for (uint64_t at = 0; at + sizeof head <= segment->p_filesz;) {
        uint64_t offset = segment->p_offset + at;
        if (reading->note_count++ > NOTE_LIMIT ||
            !read_whole(reading->core, offset, &head, sizeof head))
            return;
        uint32_t size = head.sizes.n_descsz;
        at += sizeof head.sizes + padded(head.sizes.n_namesz) + padded(size);
        if (head.sizes.n_namesz != sizeof "CORE" || memcmp(head.owner, "CORE", sizeof "CORE") != 0)
            continue;
        for (size_t i = 0; i < SW_COUNT(note_kinds); i++) {
            if (note_kinds[i].type != head.sizes.n_type || size > NOTE_SIZE_LIMIT)
                continue;
            SW_AUTO_FREE uint8_t *bytes = sw_resize(NULL, size + 1, 1);
            if (read_whole(reading->core, offset + sizeof head, bytes, size))
                note_kinds[i].take(reading, (struct sw_bytes){bytes, size});
        }
    }
}

static bool read_segments(struct reading *reading, const ElfW(Ehdr) * header)
{
    struct sw_core *core = reading->core;
    uint64_t count = header->e_phnum;
    ElfW(Shdr) first;
    bool is_counted = count != PN_XNUM;
    if (!is_counted && (is_counted = read_whole(core, header->e_shoff, &first, sizeof first)))
        count = first.sh_info;
    for (uint64_t i = 0; i < SW_MIN(count, SEGMENT_LIMIT); i++) {
        ElfW(Phdr) segment;
        if (!read_whole(core, header->e_phoff + i * sizeof segment, &segment, sizeof segment))
            return sw_fail(reading->error, "%s is cut off inside its header", reading->path);
        /* A large count is at the very end, so if that is cut off, the first note ends the table.
         */
        if (!is_counted && !i && segment.p_type == PT_NOTE)
            count = (segment.p_offset - header->e_phoff) / sizeof segment;
        if (((uint64_t)segment.p_offset | segment.p_filesz) >> 63)
            return sw_fail(reading->error, "%s is damaged: a segment lies nowhere", reading->path);
        core->whole_size = SW_MAX(core->whole_size, segment.p_offset + segment.p_filesz);
        if (segment.p_type == PT_NOTE)
            read_notes(reading, &segment);
        uint64_t end = segment.p_vaddr + segment.p_memsz;
        if (segment.p_type == PT_LOAD && end > segment.p_vaddr)
            SW_VECTOR_PUSH(&core->areas, {segment.p_vaddr, end, segment.p_offset, segment.p_filesz,
                                          .flags = segment.p_flags});
    }
    return true;
}

/* The kernel has a segment for each mapping. gdb has none for one that is still as its file is. */
static void join_files(struct reading *reading)
{
    struct sw_core *core = reading->core;
    SW_VECTOR_SORT_BY(&core->areas, start);
    SW_VECTOR_EACH (mapped, &reading->mapped) {
        struct sw_core_area *area = (struct sw_core_area *)sw_core_area(core, mapped->start);
        if (area && area->start == mapped->start) {
            area->path = mapped->path;
            area->file_offset = mapped->file_offset;
        }
        if (area)
            mapped->path = 0;
    }
    SW_VECTOR_EACH (mapped, &reading->mapped)
        if (mapped->path)
            SW_VECTOR_PUSH(&core->areas, *mapped);
    SW_VECTOR_SORT_BY(&core->areas, start);
    while (core->files.count <= core->paths.texts.count)
        SW_VECTOR_PUSH(&core->files, -1);
}

/* Whether these are a count, that many pointers above `floor`, and a NULL. */
static bool is_argument_list(const sw_word *words, size_t room, uint64_t floor)
{
    if (!words[0] || words[0] >= room - 1 || words[words[0] + 1])
        return false;
    for (size_t i = 1; i <= words[0]; i++)
        if (words[i] < floor)
            return false;
    return true;
}

/* The notes have only its first 80 bytes. The rest is at the top of the main stack. */
static void complete_command(struct sw_core *core)
{
    struct sw_memory memory = sw_core_memory(core);
    const struct sw_core_area *stack = sw_core_area(core, core->random);
    sw_word words[ARGUMENT_WORDS];
    size_t count =
        stack ? SW_MIN((core->random - stack->start) / SW_WORD_SIZE, SW_COUNT(words)) : 0;
    uint64_t start = (core->random / SW_WORD_SIZE - count) * SW_WORD_SIZE;
    if (!sw_read(&memory.reader, start, words, count * sizeof *words))
        return;
    for (size_t at = count; at-- > 0;) {
        if (!is_argument_list(words + at, count - at, core->random))
            continue;
        char text[sizeof core->command] = "";
        struct sw_memory_range range = {words[at + 1], text, sizeof text - 1, 0};
        sw_memory_read_ranges(&memory, &range, 1);
        for (size_t left = words[at] - 1; left && strlen(text) < range.copied; left--)
            text[strlen(text)] = ' ';
        if (strncmp(text, core->command, strlen(core->command)) == 0) {
            memcpy(core->command, text, sizeof text);
            return;
        }
    }
}

/* Only those that dump a core count: gdb notes the one with which it stopped the process. */
static void name_signal(struct sw_core *core)
{
    static const char *const names[] = {
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGILL] = "SIGILL",
        [SIGQUIT] = "SIGQUIT", [SIGSEGV] = "SIGSEGV", [SIGSYS] = "SIGSYS", [SIGTRAP] = "SIGTRAP",
        [SIGXCPU] = "SIGXCPU", [SIGXFSZ] = "SIGXFSZ",
    };
    size_t number = (size_t)core->signal.si_signo;
    core->signal_name = number < SW_COUNT(names) ? names[number] : NULL;
    if (!core->signal_name)
        core->signal = (siginfo_t){0};
}

static int compare_threads(const void *a, const void *b)
{
    return ((const struct sw_core_thread *)a)->tid - ((const struct sw_core_thread *)b)->tid;
}

static bool read_core(struct reading *reading)
{
    struct sw_core *core = reading->core;
    ElfW(Ehdr) header;
    if (!read_header(reading, &header) || !read_segments(reading, &header))
        return false;
    const char *lacking = core->threads.count ? "files" : "threads";
    if ((!core->threads.count || !reading->mapped.count) && core->size < core->whole_size)
        return sw_fail(reading->error,
                       "%s is cut off at %s of %s bytes, before its list of %s, so nothing "
                       "can be shown",
                       reading->path, sw_text_number(core->size).text,
                       sw_text_number(core->whole_size).text, lacking);
    if (!core->threads.count || !reading->mapped.count)
        return sw_fail(reading->error, "%s is damaged: it has no list of %s", reading->path,
                       lacking);
    join_files(reading);
    complete_command(core);
    name_signal(core);
    size_t first = core->signal_name != NULL;
    qsort(core->threads.items + first, core->threads.count - first, sizeof *core->threads.items,
          compare_threads);
    return true;
}

bool sw_core_open(struct sw_core *core, const char *path, struct sw_error *error)
{
    *core = (struct sw_core){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (core->fd < 0 || fstat(core->fd, &status) < 0)
        return sw_fail_errno(error, "cannot open %s", path);
    if (S_ISDIR(status.st_mode))
        return sw_fail(error, "%s is a folder, not a core file", path);
    if (!S_ISREG(status.st_mode))
        return sw_fail(error, "%s is not a regular file; a core has to be saved to one", path);
    core->size = (uint64_t)status.st_size;
    struct reading reading = {.core = core, .path = path, .error = error};
    bool is_read = read_core(&reading);
    SW_VECTOR_FREE(&reading.mapped);
    return is_read;
}

void sw_core_close(struct sw_core *core)
{
    sw_auto_close(&core->fd);
    SW_VECTOR_EACH (fd, &core->files)
        sw_auto_close(fd);
    SW_VECTOR_FREE(&core->files);
    SW_VECTOR_FREE(&core->threads);
    SW_VECTOR_FREE(&core->areas);
    sw_strings_free(&core->paths);
}
