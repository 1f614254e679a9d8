/* A file's bytes in our memory, safe to read even if the file shrinks meanwhile.
 *
 * Reading a mapped page that has been cut off raises SIGBUS. The first view installs a handler
 * that puts zeros in such a page's place, and passes every other SIGBUS on. So a thread that reads
 * a view must not block SIGBUS, and must expect its bytes to change at any time. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct sw_file_view {
    uint8_t *data; /* private and writable, as libelf requires; zeros follow the end */
    size_t size;
    struct sw_file_view_guard *guard; /* NULL unless a file backs it */
};

/* Regular files only. `fd` is not needed afterwards. */
bool sw_file_view_of_file(struct sw_file_view *view, int fd, struct sw_error *error);
bool sw_file_view_of_bytes(struct sw_file_view *view, const void *bytes, size_t size,
                           struct sw_error *error);

/* Memory for the caller to fill. */
bool sw_file_view_of_zeros(struct sw_file_view *view, size_t size, struct sw_error *error);

/* Lets the whole pages within a part of a file leave memory, and undoes any writes to them. */
void sw_file_view_release(const struct sw_file_view *view, uint64_t offset, uint64_t size);

void sw_file_view_close(struct sw_file_view *view);

/* In the child of a fork that will touch none of its parent's views. */
void sw_file_view_forked(void);
