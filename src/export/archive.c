#include "export/archive.h"

#include "base/clock.h"
#include "export/folder.h"
#include "format/weave_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_PATTERN "agent-[0-9]???????T??????.???Z.weave"
#define PARTIAL_NAME ".agent.partial"

enum {
    BLOCK_SIZE_IN_STAT = 512,
    SLACK_SHARE = 16, /* of the limit is freed at once, so that the folder is seldom listed */
};

/* Names sort by time. */
struct file {
    char name[48];
    uint64_t bytes;
};

static uint64_t bytes_on_disk(const struct stat *status)
{
    return SW_MAX((uint64_t)status->st_size, (uint64_t)status->st_blocks * BLOCK_SIZE_IN_STAT);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct file *)a)->name, ((const struct file *)b)->name);
}

struct listing {
    int fd;
    SW_VECTOR(struct file) files;
    uint64_t bytes;
};

static void note_file(void *context, const char *name)
{
    struct listing *listing = context;
    struct stat status;
    if (fnmatch(NAME_PATTERN, name, 0) != 0 ||
        fstatat(listing->fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
        return;
    struct file file = {.bytes = bytes_on_disk(&status)};
    snprintf(file.name, sizeof file.name, "%.47s", name);
    SW_VECTOR_PUSH(&listing->files, file);
    listing->bytes += file.bytes;
}

/* Counts what is there, and if that leaves no room for so many bytes, removes the oldest. */
static void make_room(struct sw_archive *archive, uint64_t wanted_bytes)
{
    struct listing listing = {.fd = archive->fd};
    if (sw_folder_each(archive->fd, note_file, &listing))
        archive->used_bytes = listing.bytes;
    if (listing.files.count && archive->used_bytes + wanted_bytes > archive->limit_bytes) {
        qsort(listing.files.items, listing.files.count, sizeof(struct file), compare_names);
        wanted_bytes += archive->limit_bytes / SLACK_SHARE;
    }
    SW_VECTOR_EACH (file, &listing.files) {
        if (archive->used_bytes + wanted_bytes <= archive->limit_bytes ||
            unlinkat(archive->fd, file->name, 0) < 0)
            continue;
        archive->used_bytes -= file->bytes;
        archive->counts.removed++;
    }
    SW_VECTOR_FREE(&listing.files);
}

static int create_partial(const struct sw_archive *archive)
{
    unlinkat(archive->fd, PARTIAL_NAME, 0);
    int fd = openat(archive->fd, PARTIAL_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        sw_folder_hand_over(fd, sw_owner_behind_sudo());
    return fd;
}

static bool open_folder(struct sw_archive *archive, struct sw_error *error)
{
    SW_AUTO_FREE char *path = sw_copy_text(archive->path);
    for (size_t size = strlen(path); size > 1 && path[size - 1] == '/';)
        path[--size] = '\0'; /* which would hide a link */
    sw_archive_close(archive);
    struct stat status;
    if (!sw_folder_make(path, sw_owner_behind_sudo()) || lstat(path, &status) < 0)
        return sw_fail_errno(error, "cannot create the folder %s", path);
    if (sw_owner_distrusts(&status))
        return sw_fail(error, "%s is a link or a pipe that root does not own; choose another --dir",
                       path);
    archive->fd =
        open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (S_ISLNK(status.st_mode) ? 0 : O_NOFOLLOW));
    if (archive->fd < 0)
        return sw_fail_errno(error, "cannot open the folder %s", path);
    if (flock(archive->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        sw_archive_close(archive);
        return sw_fail(error, "another agent writes to %s; give each a folder of its own", path);
    }
    make_room(archive, 0);
    return true;
}

bool sw_archive_open(struct sw_archive *archive, const char *path, uint64_t limit_bytes,
                     struct sw_error *error)
{
    *archive = (struct sw_archive){.path = path, .limit_bytes = limit_bytes, .fd = -1};
    if (!open_folder(archive, error))
        return false;
    SW_AUTO_FD int fd = create_partial(archive);
    if (fd < 0)
        return sw_fail_errno(error, "cannot write in %s", path);
    unlinkat(archive->fd, PARTIAL_NAME, 0);
    return true;
}

/* A clock that was set back may give a name twice. */
static struct file choose_name(const struct sw_archive *archive, uint64_t unix_ns)
{
    struct file file = {0};
    do {
        struct tm date;
        gmtime_r(&(time_t){(time_t)(unix_ns / SW_SECOND)}, &date);
        size_t size = strftime(file.name, sizeof file.name, "agent-%Y%m%dT%H%M%S", &date);
        snprintf(file.name + size, sizeof file.name - size, ".%03dZ.weave",
                 (int)(unix_ns % SW_SECOND / SW_MILLISECOND));
        unix_ns += SW_MILLISECOND;
    } while (faccessat(archive->fd, file.name, F_OK, 0) == 0);
    return file;
}

static bool write_period(struct sw_archive *archive, const struct sw_profile *profile,
                         struct sw_error *error)
{
    struct stat status;
    bool is_removed = archive->fd < 0 || (fstat(archive->fd, &status) == 0 && !status.st_nlink);
    if (is_removed && !open_folder(archive, error))
        return false;
    SW_AUTO_FD int fd = create_partial(archive);
    if (fd < 0 || !sw_weave_write(profile, fd, NULL) || fdatasync(fd) < 0 || fstat(fd, &status) < 0)
        return sw_fail_errno(error, "cannot write in %s", archive->path);
    uint64_t bytes = bytes_on_disk(&status);
    if (bytes > archive->limit_bytes)
        return sw_fail(error,
                       "one period is larger than --dir-limit; raise that, or lower --every");
    if (archive->used_bytes + bytes > archive->limit_bytes)
        make_room(archive, bytes);
    if (renameat(archive->fd, PARTIAL_NAME, archive->fd,
                 choose_name(archive, profile->start_unix_ns).name) < 0)
        return sw_fail_errno(error, "cannot write in %s", archive->path);
    archive->used_bytes += bytes;
    archive->counts.written_bytes += (uint64_t)status.st_size;
    return true;
}

bool sw_archive_add(struct sw_archive *archive, const struct sw_profile *profile,
                    struct sw_error *error)
{
    bool written = write_period(archive, profile, error);
    if (!written)
        unlinkat(archive->fd, PARTIAL_NAME, 0);
    archive->counts.written += written;
    archive->counts.failed += !written;
    return written;
}

void sw_archive_close(struct sw_archive *archive)
{
    sw_auto_close(&archive->fd);
    archive->fd = -1;
}
