/* Names the functions of a program that RPython translated, such as PyPy, however it was stripped.
 *
 * Wherever an exception can pass, the code notes its C file and function for the traceback of a
 * fatal error. That leaves out only small functions that call nothing. */
#pragma once

#include "binary/binary.h"

struct sw_rpython_name {
    char file[64]; /* "pypy_objspace_std_3.c" */
    char function[64];
};

struct sw_elf_file;

/* `code` is one function, by the file's own addresses. */
bool sw_rpython_name_in(const struct sw_elf_file *file, struct sw_address_range code,
                        struct sw_rpython_name *name);
bool sw_rpython_name(const struct sw_binary *binary, struct sw_address_range code,
                     struct sw_rpython_name *name);

/* Lets the pages of the file that a search has touched leave memory. */
void sw_rpython_release(const struct sw_binary *binary);
