/* A libFuzzer target for the lists of functions. */
#include "binary/elf_functions.h"
#include "binary/macho.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsetenv("DEBUGINFOD_URLS");
    struct sw_functions functions = {0};
    struct sw_elf_file file;
    /* In place, where the sanitizer sees a read past the end. */
    struct sw_bytes bytes = {data, size};
    sw_functions_begin_object(&functions, "input", 0);
    if (sw_macho_sniff(bytes)) {
        sw_macho_functions(&functions, bytes, size % 2 ? "i386" : NULL, NULL);
    } else if (sw_elf_open_any_image(&file, data, size, NULL)) {
        sw_elf_functions(&functions, &file, "/nonexistent/input", -1, NULL);
        sw_elf_close(&file);
    }
    sw_functions_finish(&functions);
    sw_functions_demangle(&functions);
    sw_functions_free(&functions);
    return 0;
}
