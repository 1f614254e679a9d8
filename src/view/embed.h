/* Puts a file of the source or build tree into the program. CMakeLists.txt gives the folder. */
#pragma once

/* Defines `name` as the file's text. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declarator */
#define SW_EMBED(name, path)                                                                       \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n"                              \
            ".byte 0\n.popsection");                                                               \
    extern const char name[] __attribute__((visibility("hidden")))
/* NOLINTEND(bugprone-macro-parentheses) */
