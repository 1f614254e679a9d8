#include "binary/rpython.h"

#include "binary/binary_private.h"

#include <ctype.h>

enum {
    CODE_LIMIT = 256 * 1024,
    CANDIDATE_LIMIT = 16,
    LINE_LIMIT = 1 << 22,
    LEA_SIZE = 7, /* lea x(%rip), %reg */
    LEA_MASK = 0xc7fffb,
    LEA_VALUE = 0x058d48,
};

struct note {
    uint64_t file, function, line;
};

struct candidate {
    struct note note;
    size_t uses;
};

static bool copy_word(const struct sw_elf_file *file, uint64_t address, char *word, size_t size)
{
    struct sw_bytes bytes = sw_elf_bytes_from(file, address);
    for (size_t i = 0; i < SW_MIN(size, bytes.size); i++) {
        word[i] = (char)bytes.data[i];
        if (!word[i])
            return i > 0;
        if (!isalnum((unsigned char)word[i]) && word[i] != '_' && word[i] != '.')
            break;
    }
    return false;
}

static bool read_name(const struct sw_elf_file *file, const struct note *note,
                      struct sw_rpython_name *name)
{
    if (!copy_word(file, note->file, name->file, sizeof name->file) ||
        !copy_word(file, note->function, name->function, sizeof name->function))
        return false;
    const char *extension = strrchr(name->file, '.');
    return extension && strcmp(extension, ".c") == 0;
}

/* Functions that were inlined bring notes of their own, so the commonest name is taken. */
bool sw_rpython_name_in(const struct sw_elf_file *file, struct sw_address_range code,
                        struct sw_rpython_name *name)
{
    struct sw_bytes bytes = sw_elf_bytes_from(file, code.start);
    size_t size = SW_MIN(SW_MIN(code.end - code.start, bytes.size), CODE_LIMIT);
    struct candidate candidates[CANDIDATE_LIMIT];
    size_t count = 0;
    const struct candidate *best = NULL;
    for (size_t at = 0; file->header.e_machine == EM_X86_64 && at + LEA_SIZE <= size; at++) {
        struct sw_cursor cursor = {bytes, at, false};
        if (bytes.data[at + 1] != 0x8d || (sw_cursor_number(&cursor, 3) & LEA_MASK) != LEA_VALUE)
            continue;
        uint64_t target = code.start + at + LEA_SIZE + (int32_t)sw_cursor_number(&cursor, 4);
        struct note note;
        if (!sw_elf_item(sw_elf_bytes_from(file, target), 0, &note, sizeof note) ||
            note.line > LINE_LIMIT || !read_name(file, &note, name))
            continue;
        size_t index = 0;
        while (index < count && candidates[index].note.function != note.function)
            index++;
        if (index == CANDIDATE_LIMIT)
            continue;
        if (index == count)
            candidates[count++] = (struct candidate){note, 0};
        candidates[index].uses++;
        if (!best || candidates[index].uses > best->uses)
            best = &candidates[index];
    }
    return best && read_name(file, &best->note, name);
}

bool sw_rpython_name(const struct sw_binary *binary, struct sw_address_range code,
                     struct sw_rpython_name *name)
{
    return sw_rpython_name_in(&binary->file, code, name);
}

void sw_rpython_release(const struct sw_binary *binary)
{
    sw_elf_release(&binary->file);
}
