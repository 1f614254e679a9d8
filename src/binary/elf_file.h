/* The structure of an untrusted ELF file: segments, sections, notes and symbol tables. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "binary/binary.h"
#include "binary/file_view.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <link.h>
#include <string.h>

/* A zeroed file is closed. */
struct sw_elf_file {
    struct sw_file_view view;
    Elf *elf;
    GElf_Ehdr header;
    SW_VECTOR(GElf_Phdr) segments;
    SW_VECTOR(struct sw_file_view) inflated; /* sections */
};

struct sw_elf_symbols {
    struct sw_bytes entries, strings;
};

/* The tables that the dynamic section names. Those of unknown size run to their segment's end. */
struct sw_elf_dynamic {
    struct sw_elf_symbols symbols;
    struct sw_bytes gnu_hash, hash, versions, plt_relocations, relocations;
    uint64_t offset_table;
};

/* These take only files of our own word size and byte order, whose tables sw_elf_item can read. */
bool sw_elf_open(struct sw_elf_file *file, int fd, struct sw_error *error);
bool sw_elf_open_image(struct sw_elf_file *file, const void *bytes, size_t size,
                       struct sw_error *error);
/* Takes the view over, and leaves it empty. */
bool sw_elf_open_view(struct sw_elf_file *file, struct sw_file_view *view, struct sw_error *error);

/* These take any word size and byte order, so tables must be read with sw_elf_number. */
bool sw_elf_open_any(struct sw_elf_file *file, int fd, struct sw_error *error);
bool sw_elf_open_any_image(struct sw_elf_file *file, const void *bytes, size_t size,
                           struct sw_error *error);
void sw_elf_close(struct sw_elf_file *file);

static inline size_t sw_elf_word_size(const struct sw_elf_file *file)
{
    return file->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static inline uint64_t sw_elf_number(const struct sw_elf_file *file, struct sw_cursor *cursor,
                                     size_t size)
{
    return sw_cursor_ordered(cursor, size, file->header.e_ident[EI_DATA] == ELFDATA2MSB);
}

/* Whether both have the same word size and byte order. */
static inline bool sw_elf_is_like(const struct sw_elf_file *one, const struct sw_elf_file *other)
{
    return memcmp(one->header.e_ident, other->header.e_ident, EI_DATA + 1) == 0;
}

/* The load bias, given that an executable mapping at `start` begins at `file_offset`. */
bool sw_elf_bias(const struct sw_elf_file *file, uint64_t start, uint64_t file_offset,
                 uint64_t *bias);

/* Each of these is empty where the file lacks what is asked for. */
struct sw_bytes sw_elf_bytes_from(const struct sw_elf_file *file, uint64_t address);
struct sw_bytes sw_elf_section_bytes(const struct sw_elf_file *file, const char *name);
struct sw_elf_symbols sw_elf_symbol_table(const struct sw_elf_file *file, uint32_t section_type);
struct sw_elf_dynamic sw_elf_dynamic(const struct sw_elf_file *file);

/* The full one, which stripping removes. */
bool sw_elf_has_symbol_table(const struct sw_elf_file *file);

/* Also tells the address at which the id is loaded, if `address` is not NULL. */
struct sw_bytes sw_elf_build_id(const struct sw_elf_file *file, uint64_t *address);

const GElf_Phdr *sw_elf_segment(const struct sw_elf_file *file, uint32_t type);
Elf_Scn *sw_elf_section(const struct sw_elf_file *file, const char *name, GElf_Shdr *header);

/* For going through all sections, from NULL until NULL. */
Elf_Scn *sw_elf_next_section(const struct sw_elf_file *file, Elf_Scn *section, GElf_Shdr *header);
struct sw_bytes sw_elf_section_names(const struct sw_elf_file *file);
struct sw_bytes sw_elf_contents(const struct sw_elf_file *file, const GElf_Shdr *header);

/* Lets the sections' pages leave memory; they come back when they are read. */
void sw_elf_release(const struct sw_elf_file *file);

/* Copies item `index` of a table, which need not be aligned. */
static inline bool sw_elf_item(struct sw_bytes table, uint64_t index, void *item, size_t size)
{
    if (index >= table.size / size)
        return false;
    memcpy(item, table.data + index * size, size);
    return true;
}

static inline const char *sw_elf_string(struct sw_bytes strings, uint64_t offset)
{
    return offset < strings.size ? (const char *)strings.data + offset : "";
}
