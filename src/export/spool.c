/* A file holds MAGIC, the CRC-32 of the rest, the query with a NUL, and the body. */
#include "export/spool.h"

#include "base/clock.h"
#include "base/output.h"
#include "base/sort.h"
#include "base/vector.h"
#include "export/folder.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "swq1"

enum {
    MAGIC_SIZE = 4,
    HEADER_SIZE = 8,
    BLOCK_SIZE = 4096,
    MEMORY_LIMIT = 16 << 20,
    LARGEST_FILE = 256 << 20,
};

struct file_name {
    char text[32];
};

static struct file_name name_of(uint64_t number, bool may_have_arrived)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%020" PRIu64 "%s", number,
             may_have_arrived ? ".sent" : ".new");
    return name;
}

static uint64_t in_blocks(size_t size)
{
    return ((uint64_t)size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

static uint32_t checksum(const struct sw_spooled *entry)
{
    return htole32(crc32(0, entry->bytes + HEADER_SIZE, entry->size - HEADER_SIZE));
}

static void append(struct sw_spool *spool, struct sw_spooled *entry)
{
    TAILQ_INSERT_TAIL(&spool->queue, entry, link);
    spool->waiting++;
    spool->last_number = SW_MAX(spool->last_number, entry->number);
}

static void forget(struct sw_spool *spool, struct sw_spooled *entry)
{
    TAILQ_REMOVE(&spool->queue, entry, link);
    free(entry->bytes);
    free(entry);
}

static void drop(struct sw_spool *spool, struct sw_spooled *entry)
{
    if (entry->has_file) {
        unlinkat(spool->folder.fd, name_of(entry->number, entry->may_have_arrived).text, 0);
        spool->disk_bytes -= in_blocks(entry->size);
    } else {
        spool->memory_bytes -= entry->size;
    }
    spool->waiting--;
    forget(spool, entry);
}

/* Drops the oldest of those on the disk, or of those in memory, until they take at most so much. */
static bool shrink(struct sw_spool *spool, bool on_disk, uint64_t bytes)
{
    const uint64_t *used = on_disk ? &spool->disk_bytes : &spool->memory_bytes;
    for (struct sw_spooled *entry = TAILQ_FIRST(&spool->queue), *next; entry && *used > bytes;
         entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (entry != spool->taken && entry->has_file == on_disk) {
            drop(spool, entry);
            spool->overflowed++;
        }
    }
    return *used <= bytes;
}

struct found {
    uint64_t number;
    struct sw_spooled *entry;
};

struct listing {
    int fd;
    SW_VECTOR(struct found) files;
};

static void note_file(void *context, const char *name)
{
    struct listing *listing = context;
    uint64_t number = strtoull(name, NULL, 10);
    bool was_sent = strcmp(name, name_of(number, true).text) == 0;
    struct stat status;
    if ((!was_sent && strcmp(name, name_of(number, false).text) != 0) ||
        fstatat(listing->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(status.st_mode))
        return;
    struct sw_spooled *entry = SW_NEW(struct sw_spooled);
    *entry = (struct sw_spooled){.number = number,
                                 .size = SW_MIN(status.st_size, LARGEST_FILE),
                                 .has_file = true,
                                 .may_have_arrived = was_sent};
    SW_VECTOR_PUSH(&listing->files, (struct found){number, entry});
}

bool sw_spool_open(struct sw_spool *spool, const char *parent, const char *name,
                   uint64_t limit_bytes, struct sw_error *error)
{
    *spool = (struct sw_spool){.limit_bytes = limit_bytes};
    TAILQ_INIT(&spool->queue);
    if (!sw_spool_folder_open(&spool->folder, parent, name, error))
        return false;
    struct listing listing = {.fd = spool->folder.fd};
    sw_folder_each(listing.fd, note_file, &listing);
    SW_VECTOR_SORT_BY(&listing.files, number);
    SW_VECTOR_EACH (file, &listing.files) {
        append(spool, file->entry);
        spool->disk_bytes += in_blocks(file->entry->size);
    }
    SW_VECTOR_FREE(&listing.files);
    shrink(spool, true, limit_bytes);
    return true;
}

/* Returns an errno value. */
static int write_file(const struct sw_spool *spool, const struct sw_spooled *entry)
{
    struct file_name name = name_of(entry->number, entry->may_have_arrived);
    SW_AUTO_FD int fd =
        openat(spool->folder.fd, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno;
    if (sw_write_all(fd, entry->bytes, entry->size) && fdatasync(fd) == 0)
        return 0;
    int failure = errno;
    unlinkat(spool->folder.fd, name.text, 0);
    return failure;
}

static bool save(struct sw_spool *spool, struct sw_spooled *entry, bool may_drop_others)
{
    uint64_t needed = in_blocks(entry->size);
    bool fits = needed <= SW_MIN(spool->limit_bytes, LARGEST_FILE) &&
                (may_drop_others ? shrink(spool, true, spool->limit_bytes - needed)
                                 : spool->disk_bytes + needed <= spool->limit_bytes);
    spool->disk_failure = fits ? write_file(spool, entry) : EFBIG;
    if (spool->disk_failure)
        return false;
    spool->disk_bytes += needed;
    entry->has_file = true;
    free(entry->bytes);
    entry->bytes = NULL;
    return true;
}

void sw_spool_add(struct sw_spool *spool, const struct sw_request *request)
{
    struct sw_spooled *entry = SW_NEW(struct sw_spooled);
    size_t query_size = strlen(request->query) + 1;
    entry->number = SW_MAX(sw_clock_read(CLOCK_REALTIME), spool->last_number + 1);
    entry->size = HEADER_SIZE + query_size + request->body.size;
    entry->bytes = sw_alloc(entry->size, 1);
    memcpy(entry->bytes, MAGIC, MAGIC_SIZE);
    memcpy(entry->bytes + HEADER_SIZE, request->query, query_size);
    memcpy(entry->bytes + HEADER_SIZE + query_size, request->body.data, request->body.size);
    memcpy(entry->bytes + MAGIC_SIZE, &(uint32_t){checksum(entry)}, sizeof(uint32_t));
    if (!save(spool, entry, true)) {
        shrink(spool, false, MEMORY_LIMIT - SW_MIN(entry->size, MEMORY_LIMIT));
        spool->memory_bytes += entry->size;
    }
    append(spool, entry);
}

/* Returns an errno value: EBADMSG if the file is not as it was written. */
static int load(const struct sw_spool *spool, struct sw_spooled *entry)
{
    SW_AUTO_FD int fd =
        openat(spool->folder.fd, name_of(entry->number, entry->may_have_arrived).text,
               O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno;
    entry->bytes = sw_alloc(entry->size + 1, 1);
    bool is_sound =
        entry->size > HEADER_SIZE && read(fd, entry->bytes, entry->size) == (ssize_t)entry->size &&
        memcmp(entry->bytes, MAGIC, MAGIC_SIZE) == 0 &&
        memcmp(entry->bytes + MAGIC_SIZE, &(uint32_t){checksum(entry)}, sizeof(uint32_t)) == 0 &&
        memchr(entry->bytes + HEADER_SIZE, 0, entry->size - HEADER_SIZE);
    return is_sound ? 0 : EBADMSG;
}

static struct sw_spooled *find_next(const struct sw_spool *spool)
{
    struct sw_spooled *best = TAILQ_FIRST(&spool->queue);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see TAILQ_REMOVE change the head */
    for (struct sw_spooled *entry = best; entry && best->setbacks; entry = TAILQ_NEXT(entry, link))
        if (entry->setbacks < best->setbacks)
            best = entry;
    return best;
}

struct sw_spooled *sw_spool_take(struct sw_spool *spool, struct sw_request *request)
{
    for (struct sw_spooled *entry; (entry = find_next(spool));) {
        int failure = entry->has_file ? load(spool, entry) : 0;
        if (failure == EMFILE || failure == ENFILE || failure == ENOMEM)
            return NULL;
        if (!failure) {
            request->query = (const char *)entry->bytes + HEADER_SIZE;
            size_t start = HEADER_SIZE + strlen(request->query) + 1;
            request->body = (struct sw_bytes){entry->bytes + start, entry->size - start};
            return spool->taken = entry;
        }
        drop(spool, entry);
        spool->damaged++;
    }
    return NULL;
}

void sw_spool_put_back(struct sw_spool *spool)
{
    if (spool->taken->has_file) {
        free(spool->taken->bytes);
        spool->taken->bytes = NULL;
    }
    spool->taken = NULL;
}

void sw_spool_remove_taken(struct sw_spool *spool)
{
    drop(spool, spool->taken);
    spool->taken = NULL;
}

void sw_spool_mark(struct sw_spool *spool, struct sw_spooled *entry, bool may_have_arrived)
{
    int fd = spool->folder.fd;
    if (entry->may_have_arrived != may_have_arrived &&
        (!entry->has_file || renameat(fd, name_of(entry->number, !may_have_arrived).text, fd,
                                      name_of(entry->number, may_have_arrived).text) == 0))
        entry->may_have_arrived = may_have_arrived;
}

void sw_spool_close(struct sw_spool *spool)
{
    for (struct sw_spooled *entry = TAILQ_FIRST(&spool->queue), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (!entry->has_file && !save(spool, entry, false)) {
            spool->unsaved++;
            spool->waiting--;
        }
        forget(spool, entry);
    }
    sw_spool_folder_close(&spool->folder);
}
