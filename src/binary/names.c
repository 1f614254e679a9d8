#include "binary/names.h"

#include "binary/cython.h"
#include "binary/debug_file.h"
#include "binary/debug_info.h"
#include "binary/debug_sections.h"
#include "binary/plt.h"
#include "binary/rpython.h"
#include "binary/symbols.h"
#include "binary/unwind_table.h"

#include <stdio.h>

enum {
    LOOKUPS_PER_TRIM = 16, /* each may touch pages all over the DWARF */
};

struct sw_names {
    char *path, *debug_path;
    int root_fd;
    struct sw_elf_file file, debug, embedded, shared; /* any of them may be closed */
    bool sought_debug_file, has_symbols, sought_debug_info;
    struct sw_symbols symbols;
    struct sw_debug_info *info;
    size_t lookups;
    struct sw_cython cython;
    struct sw_unwind_table functions; /* has its file only if RPython made that */
    char (*texts)[SW_NAME_SIZE];      /* one for each level of inlining */
};

struct sw_names *sw_names_open_view(struct sw_file_view *view, const char *path, int root_fd)
{
    struct sw_names *names = SW_NEW(struct sw_names);
    names->path = sw_copy_text(path ? path : "");
    names->root_fd = root_fd;
    names->texts = sw_resize(NULL, SW_INLINE_DEPTH_LIMIT, SW_NAME_SIZE); /* mostly never touched */
    names->cython = (struct sw_cython){
        .library_path = names->path, .root_fd = root_fd, .symbols = &names->symbols};
    sw_elf_open_view(&names->file, view, NULL);
    return names;
}

struct sw_names *sw_names_open(int fd, const char *path, int root_fd)
{
    struct sw_file_view view = {0};
    sw_file_view_of_file(&view, fd, NULL);
    sw_auto_close(&fd);
    return sw_names_open_view(&view, path, root_fd);
}

void sw_names_close(struct sw_names *names)
{
    if (!names)
        return;
    sw_cython_free(&names->cython);
    sw_unwind_table_free(&names->functions);
    sw_debug_info_close(names->info);
    sw_symbols_free(&names->symbols);
    sw_elf_close(&names->shared);
    sw_elf_close(&names->embedded);
    sw_elf_close(&names->debug);
    sw_elf_close(&names->file);
    free(names->texts);
    free(names->debug_path);
    free(names->path);
    free(names);
}

static struct sw_elf_file *debug_file(struct sw_names *names)
{
    if (!names->sought_debug_file)
        sw_debug_file_open(&names->debug, &names->file, names->path, names->root_fd,
                           &names->debug_path);
    names->sought_debug_file = true;
    return &names->debug;
}

static bool is_rpython(const struct sw_elf_file *file)
{
    static const char mark[] = "rpython_startup_code";
    struct sw_bytes strings = sw_elf_symbol_table(file, SHT_DYNSYM).strings;
    return strings.size && memmem(strings.data, strings.size, mark, sizeof mark);
}

static void load_symbols(struct sw_names *names)
{
    const struct sw_elf_file *fullest = &names->file;
    if (!sw_elf_has_symbol_table(fullest))
        fullest = debug_file(names);
    if (!sw_elf_has_symbol_table(fullest) &&
        sw_debug_file_open_embedded(&names->embedded, &names->file))
        fullest = &names->embedded;
    sw_symbols_add(&names->symbols, fullest, SHT_SYMTAB);
    sw_symbols_add(&names->symbols, &names->file, SHT_DYNSYM);
    sw_symbols_sort(&names->symbols);
    names->has_symbols = true;
    names->functions.file = is_rpython(&names->file) ? &names->file : NULL;
    sw_names_trim(names);
}

static void load_debug_info(struct sw_names *names)
{
    names->sought_debug_info = true;
    struct sw_elf_file *file = &names->file;
    if (!sw_elf_debug_section(file, "info").size)
        file = debug_file(names);
    if (!sw_elf_debug_section(file, "info").size)
        return;
    const char *path = file == &names->debug && names->debug_path ? names->debug_path : names->path;
    sw_debug_file_open_shared(&names->shared, file, path, names->root_fd);
    names->info = sw_debug_info_open(file, &names->shared);
}

static const char *rpython_function(struct sw_names *names, uint64_t address,
                                    struct sw_rpython_name *name)
{
    if (!names->functions.file)
        return NULL;
    if (++names->lookups % LOOKUPS_PER_TRIM == 0)
        sw_names_trim(names);
    const struct sw_unwind_entry *entry = sw_unwind_table_at(&names->functions, address);
    return entry->is_described && sw_rpython_name_in(&names->file, entry->function, name)
               ? name->function
               : NULL;
}

static bool symbol_at(struct sw_names *names, uint64_t address, char text[SW_NAME_SIZE])
{
    if (!names->has_symbols)
        load_symbols(names);
    const char *symbol = sw_symbols_at(&names->symbols, address);
    struct sw_rpython_name recovered;
    symbol = symbol ? symbol : rpython_function(names, address, &recovered);
    const char *raw = symbol ? symbol : sw_plt_target_around(&names->file, address);
    sw_symbol_tidy(raw ? raw : "", text);
    if (raw && !symbol)
        snprintf(text + strlen(text), SW_NAME_SIZE - strlen(text), "@plt");
    return text[0] != '\0';
}

const char *sw_names_symbol(struct sw_names *names, uint64_t address)
{
    return symbol_at(names, address, names->texts[0]) ? names->texts[0] : NULL;
}

size_t sw_names_at(struct sw_names *names, uint64_t address,
                   struct sw_name found[SW_INLINE_DEPTH_LIMIT])
{
    if (!names->sought_debug_info)
        load_debug_info(names);
    if (names->info && ++names->lookups % LOOKUPS_PER_TRIM == 0)
        sw_names_trim(names);
    found[0] = (struct sw_name){0};
    size_t count = names->info ? sw_debug_info_at(names->info, address, found) : 1, kept = 0;
    for (size_t i = 0; i < count; i++) {
        char *text = names->texts[i];
        /* The symbol wins: it is qualified even where DWARF is not, and is the public alias. */
        if (i || !symbol_at(names, address, text))
            sw_symbol_tidy(found[i].function ? found[i].function : "", text);
        found[i].function = text;
        if (*text)
            found[kept++] = found[i];
    }
    return sw_cython_translate(&names->cython, found, kept);
}

void sw_names_trim(struct sw_names *names)
{
    sw_elf_release(&names->file);
    sw_elf_release(&names->debug);
    sw_elf_release(&names->shared);
}
