/* An ELF file that was put together from what a process has mapped of it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Makes it a sound file: drops the section headers, which were not loaded, and undoes the loader's
 * changes to the dynamic section. `start` is where its first byte is mapped. */
void sw_loaded_image_restore(uint8_t *bytes, size_t size, uint64_t start);
