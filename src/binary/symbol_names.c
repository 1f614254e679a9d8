/* From a symbol as a file spells it to the name that a profile shows. */
#include "binary/symbols.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    MANGLED_SIZE = 8192,
};

/* Only known suffixes go, since the names of Go and Rust have dots of their own. */
static size_t length_without_suffix(const char *name, size_t length)
{
    static const char *const suffixes[] = {
        "cold", "isra",        "part",   "constprop", "lto_priv", "localalias",
        "llvm", "specialized", "__uniq", "__part",    "argprom",  "clone",
    };
    for (size_t at = 1; at < length; at++) {
        if (name[at] == '@')
            return at;
        if (name[at] != '.')
            continue;
        size_t word = strcspn(name + at + 1, ".@");
        for (size_t i = 0; i < SW_COUNT(suffixes); i++)
            if (strlen(suffixes[i]) == word && memcmp(name + at + 1, suffixes[i], word) == 0)
                return at;
    }
    return length;
}

struct output {
    char *text;
    size_t length;
    jmp_buf when_full;
};

/* A short mangled name can expand exponentially, so the demangler is left as soon as it has said
 * enough. Its callback forms keep their state on the stack. */
static void append(const char *piece, size_t length, void *context)
{
    struct output *output = context;
    size_t room = SW_NAME_SIZE - sizeof "..." - output->length;
    memcpy(output->text + output->length, piece, SW_MIN(length, room));
    output->length += SW_MIN(length, room);
    output->text[output->length] = '\0';
    if (length > room) {
        memcpy(output->text + output->length, "...", sizeof "...");
        longjmp(output->when_full, 1);
    }
}

static void demangle(const char *name, struct output *output)
{
    if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R')) {
        if (rust_demangle_callback(name, DMGL_NO_OPTS, append, output))
            return;
        output->length = 0;
        if (cplus_demangle_v3_callback(name, DMGL_NO_OPTS, append, output))
            return;
        output->length = 0;
    }
    append(name, strlen(name), output);
}

void sw_symbol_tidy(const char *raw, char tidy[SW_NAME_SIZE])
{
    char name[MANGLED_SIZE];
    size_t length = strnlen(raw, sizeof name - 1);
    memcpy(name, raw, length);
    name[length] = '\0';
    name[length_without_suffix(name, length)] = '\0';
    tidy[0] = '\0';
    struct output output = {.text = tidy};
    if (!setjmp(output.when_full))
        demangle(name, &output);
}
