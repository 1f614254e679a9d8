/* One DWARF line table, versions 2 to 5, searched without being expanded.
 *
 * libdw keeps 48 bytes for each row, which comes to tens of megabytes for an interpreter. This runs
 * the table's program once, keeps its state every so many rows, and replays from the nearest. */
#pragma once

#include "base/cursor.h"

struct sw_line_sections {
    struct sw_bytes line, line_strings, strings;
};

struct sw_line_table;

/* A damaged table gives the rows before the damage. `build_folder` may be NULL. It and the
 * sections must outlive the table. */
struct sw_line_table *sw_line_table_open(const struct sw_line_sections *sections, uint64_t offset,
                                         const char *build_folder);
void sw_line_table_close(struct sw_line_table *table);

bool sw_line_table_at(const struct sw_line_table *table, uint64_t address, uint64_t *file,
                      int *line);

/* The path of a file by its number, or NULL. It lives as long as the table. */
const char *sw_line_table_file(struct sw_line_table *table, uint64_t file);
