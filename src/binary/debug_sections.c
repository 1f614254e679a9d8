#include "binary/debug_sections.h"

#include <libdeflate.h>

enum {
    INFLATION_LIMIT = 200, /* times a section's compressed size; real DWARF stays under 20 */
};

static bool is_unwanted(const char *name, const char *const *wanted)
{
    const char *stem = strstr(name, "debug_");
    /* Given a link to a shared file, libdw would open its path, whatever is there. */
    if (!stem)
        return strstr(name, "debugaltlink") || strstr(name, "gdb_index");
    for (; *wanted; wanted++)
        if (strcmp(stem + strlen("debug_"), *wanted) == 0)
            return false;
    return true;
}

/* Returns the compressed stream, which is empty if the section is not compressed. */
static struct sw_bytes packed_contents(const struct sw_elf_file *file, const GElf_Shdr *header,
                                       ElfW(Chdr) * compression)
{
    struct sw_bytes bytes = sw_elf_contents(file, header);
    if (!(header->sh_flags & SHF_COMPRESSED) ||
        !sw_elf_item(bytes, 0, compression, sizeof *compression))
        return (struct sw_bytes){0};
    return (struct sw_bytes){bytes.data + sizeof *compression, bytes.size - sizeof *compression};
}

static bool inflates_absurdly(const struct sw_elf_file *file, const GElf_Shdr *header)
{
    ElfW(Chdr) compression = {0};
    size_t packed_size = packed_contents(file, header, &compression).size;
    return compression.ch_size / INFLATION_LIMIT > packed_size + 4096;
}

static bool inflate_into(const struct sw_file_view *view, struct sw_bytes packed)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_sound =
        inflater && libdeflate_zlib_decompress(inflater, packed.data, packed.size, view->data,
                                               view->size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_sound;
}

/* libdeflate takes half the time of libelf's zlib. Other encodings are left to libelf. */
static void inflate_section(struct sw_elf_file *file, const char *stem)
{
    SW_AUTO_FREE char *name = sw_format_text(".debug_%s", stem);
    GElf_Shdr header;
    Elf_Scn *section = sw_elf_section(file, name, &header);
    if (!section)
        return;
    ElfW(Chdr) compression = {0};
    struct sw_bytes packed = packed_contents(file, &header, &compression);
    struct sw_file_view view;
    if (compression.ch_type != ELFCOMPRESS_ZLIB ||
        !sw_file_view_of_zeros(&view, compression.ch_size, NULL))
        return;
    if (!inflate_into(&view, packed))
        sw_file_view_close(&view);
    SW_VECTOR_PUSH(&file->inflated, view);
    sw_elf_release(file);
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
    /* Which of the two libdw reads depends on its version. */
    Elf_Data *forms[] = {elf_rawdata(section, NULL), elf_getdata(section, NULL)};
    for (size_t i = 0; i < SW_COUNT(forms); i++) {
        if (forms[i]) {
            forms[i]->d_buf = view.data;
            forms[i]->d_size = view.size;
        }
    }
}

Dwarf *sw_elf_begin_dwarf(struct sw_elf_file *file, const char *const *wanted)
{
    struct sw_bytes names = sw_elf_section_names(file);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = sw_elf_next_section(file, section, &header));) {
        if (is_unwanted(sw_elf_string(names, header.sh_name), wanted) ||
            inflates_absurdly(file, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    for (; *wanted; wanted++)
        inflate_section(file, *wanted);
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

struct sw_bytes sw_elf_debug_section(const struct sw_elf_file *file, const char *stem)
{
    SW_AUTO_FREE char *name = sw_format_text(".debug_%s", stem);
    SW_AUTO_FREE char *compressed_name = sw_format_text(".zdebug_%s", stem);
    GElf_Shdr header;
    Elf_Scn *section = sw_elf_section(file, name, &header);
    if (!section)
        section = sw_elf_section(file, compressed_name, &header);
    Elf_Data *data = section && header.sh_type != SHT_NOBITS ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf ? (struct sw_bytes){data->d_buf, data->d_size}
                               : (struct sw_bytes){0};
}
