#include "api/tables.h"

#include "api/formats.h"
#include "api/outcome.h"
#include "api/settings.h"
#include "binary/names.h"
#include "profile/await_chains.h"
#include "profile/reduce.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>

typedef SW_VECTOR(int64_t) numbers;

static void add_row(numbers *table, const int64_t *row, size_t count)
{
    for (size_t i = 0; i < count; i++)
        SW_VECTOR_PUSH(table, row[i]);
}

#define ADD_ROW(table, ...)                                                                        \
    add_row(table, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static void lay_out_texts(const struct sw_strings *strings, struct sw_tables *tables)
{
    size_t size = 1;
    SW_VECTOR_EACH (text, &strings->texts)
        size += strlen(*text) + 1;
    char *bytes = sw_alloc(size, 1), *end = bytes + 1;
    SW_VECTOR_EACH (text, &strings->texts)
        end = stpcpy(end, *text) + 1;
    tables->table[SW_TABLE_TEXTS].bytes = bytes;
    tables->table[SW_TABLE_TEXTS].size = size;
}

static void lay_out(const struct sw_profile *profile, struct sw_tables *tables)
{
    numbers rows[SW_TABLE_TEXTS] = {0};
    ADD_ROW(&rows[SW_TABLE_FACTS], profile->start_unix_ns, profile->counters.elapsed_ns,
            profile->rate_hz, profile->engine, profile->mode);
    SW_VECTOR_EACH (frame, &profile->frames)
        ADD_ROW(&rows[SW_TABLE_FRAMES], frame->name, frame->file, frame->library, frame->line,
                frame->first_line, frame->kind, frame->short_file);
    SW_VECTOR_EACH (stack, &profile->stacks)
        ADD_ROW(&rows[SW_TABLE_STACKS], stack->caller, stack->frame);
    SW_VECTOR_EACH (process, &profile->processes)
        ADD_ROW(&rows[SW_TABLE_PROCESSES], process->pid, process->parent_pid, process->command,
                process->runtime);
    SW_VECTOR_EACH (thread, &profile->threads)
        ADD_ROW(&rows[SW_TABLE_THREADS], thread->process, thread->tid, thread->name);
    SW_VECTOR_EACH (span, &profile->spans)
        ADD_ROW(&rows[SW_TABLE_SPANS], profile->lacks_times ? UINT64_MAX : span->time_ns,
                span->duration_ns, span->count, span->thread, span->stack, span->state);
    SW_VECTOR_EACH (reading, &profile->memory)
        ADD_ROW(&rows[SW_TABLE_MEMORY], reading->time_ns, reading->resident_bytes,
                reading->process);
    for (size_t i = 0; i < SW_COUNT(rows); i++) {
        tables->table[i].bytes = rows[i].items;
        tables->table[i].size = rows[i].count * sizeof(int64_t);
    }
    lay_out_texts(&profile->strings, tables);
}

/* After a success, `report` may have a warning. */
static bool read_profile(int fd, const char *path, struct sw_profile *profile,
                         struct sw_error *report)
{
    struct sw_input input = {.fd = fd};
    struct sw_reading reading = {&input, path, SW_DETAIL_TIMES, .profile = profile};
    bool read = sw_format_read(&reading, report);
    if (read)
        *report = reading.warning;
    sw_reading_end(&reading);
    sw_input_close(&input);
    return read && (!report->code || profile->spans.count);
}

int sw_package_check(const struct stackweave_options *options, struct stackweave_error *outcome)
{
    struct sw_settings settings;
    struct sw_error report = {0};
    return sw_outcome(sw_settings_read(options, &settings, &report), &report, outcome);
}

int sw_package_read(int fd, const char *path, const char *mode, uint64_t flags,
                    struct sw_tables *tables, struct stackweave_error *outcome)
{
    struct sw_filter filter = {.no_native = flags & STACKWEAVE_NO_NATIVE,
                               .internals = flags & STACKWEAVE_INTERNALS};
    struct sw_error report = {0};
    struct sw_profile profile = {0};
    bool read = (!mode || sw_mode_find(mode, &filter.mode, &report)) &&
                read_profile(fd, path, &profile, &report);
    if (read) {
        if (!mode)
            filter.mode = sw_mode_narrower(SW_MODE_CPU, profile.mode);
        if (flags & STACKWEAVE_ASYNC && sw_profile_has_await_chains(&profile))
            sw_profile_show_await_chains(&profile);
        struct sw_profile view = sw_profile_reduce(&profile, &filter);
        view.mode = sw_mode_narrower(filter.mode, profile.mode);
        view.counters.elapsed_ns = sw_profile_length_ns(&profile);
        lay_out(&view, tables);
        sw_profile_free(&view);
    }
    sw_profile_free(&profile);
    return sw_outcome(read, &report, outcome);
}

/* `opened` has the names of each object that has been looked into. */
static struct sw_frame resolve(uint64_t address, struct sw_map *opened, struct sw_strings *strings)
{
    Dl_info unused;
    struct link_map *object;
    if (!dladdr1((void *)(uintptr_t)address, &unused, (void **)&object, RTLD_DL_LINKMAP))
        return (struct sw_frame){0};
    SW_AUTO_FREE char *path = realpath(*object->l_name ? object->l_name : "/proc/self/exe", NULL);
    struct sw_names *names = sw_map_get_pointer(opened, (uintptr_t)object);
    if (!names) {
        int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        if (fd < 0)
            return (struct sw_frame){0};
        names = sw_names_open(fd, path, -1);
        sw_map_put(opened, (uintptr_t)object, (uintptr_t)names);
    }
    struct sw_name found[SW_INLINE_DEPTH_LIMIT];
    if (!sw_names_at(names, address - object->l_addr, found))
        return (struct sw_frame){0};
    return (struct sw_frame){.name = sw_strings_add(strings, found->function),
                             .file = sw_strings_add(strings, found->file),
                             .library = sw_strings_add(strings, path),
                             .line = found->line,
                             .first_line = found->first_line,
                             .kind = SW_FRAME_NATIVE};
}

void sw_package_resolve(const uint64_t *addresses, size_t count, struct sw_tables *tables)
{
    struct sw_profile profile = {0};
    struct sw_map opened = {0};
    for (size_t i = 0; i < count; i++)
        SW_VECTOR_PUSH(&profile.frames, resolve(addresses[i], &opened, &profile.strings));
    lay_out(&profile, tables);
    SW_MAP_EACH (entry, &opened)
        sw_names_close((struct sw_names *)(uintptr_t)entry->value);
    sw_map_free(&opened);
    sw_profile_free(&profile);
}

void sw_package_free(struct sw_tables *tables)
{
    for (size_t i = 0; i < SW_TABLE_COUNT; i++)
        free(tables->table[i].bytes);
    *tables = (struct sw_tables){0};
}
