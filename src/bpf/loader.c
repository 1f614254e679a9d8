#include "bpf/loader.h"

#include "base/alloc.h"
#include "os/perf.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIBRARY "libbpf.so.1"
#define RIGHTS "root, or CAP_BPF and CAP_PERFMON"

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "program_start: .incbin \"" SW_BPF_OBJECT "\"\n"
        "program_end:\n"
        ".popsection");
extern const char program_start[] __attribute__((visibility("hidden")));
extern const char program_end[] __attribute__((visibility("hidden")));

#define EACH_FUNCTION(X)                                                                           \
    X(bpf_link_create)                                                                             \
    X(bpf_map__fd)                                                                                 \
    X(bpf_map__set_max_entries)                                                                    \
    X(bpf_object__close)                                                                           \
    X(bpf_object__find_map_by_name)                                                                \
    X(bpf_object__find_program_by_name)                                                            \
    X(bpf_object__load)                                                                            \
    X(bpf_object__open_mem)                                                                        \
    X(bpf_prog_test_run_opts)                                                                      \
    X(bpf_program__fd)                                                                             \
    X(libbpf_num_possible_cpus)                                                                    \
    X(libbpf_set_print)                                                                            \
    X(ring_buffer__consume)                                                                        \
    X(ring_buffer__free)                                                                           \
    X(ring_buffer__new)

struct sw_bpf {
#define DECLARE(name) __typeof__(name) *(name);
    EACH_FUNCTION(DECLARE)
    struct bpf_object *object;
    struct ring_buffer *ring;
    struct sw_bpf_shared *shared;
    int sample_fd, name_fd; /* the object's */
    int keeper_fd, keeper_errno;
    sw_bpf_taker *take;
    void *context;
};

static bool find_library(struct sw_bpf *bpf, struct sw_error *error)
{
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    bool whole = library;
#define FIND(name) whole = whole && (bpf->name = dlsym(library, #name));
    EACH_FUNCTION(FIND)
    return whole || sw_fail(error, "the bpf engine needs libbpf 1.0 or later (%s)", dlerror());
}

/* It holds about a tenth of a second of usual samples, and a few of the largest. */
static uint32_t ring_size(uint32_t rate_hz, int processors)
{
    enum {
        USUAL_SAMPLE_SIZE = 16 << 10,
        SMALLEST = 8 * SW_BPF_BODY_LIMIT,
        LARGEST = 16 << 20,
    };
    uint64_t wanted = (uint64_t)(rate_hz / 10 + 4) * (uint64_t)processors * USUAL_SAMPLE_SIZE;
    uint32_t size = SMALLEST;
    while (size < wanted && size < LARGEST)
        size *= 2;
    return size;
}

static int pass_record(void *context, void *bytes, size_t size)
{
    struct sw_bpf *bpf = context;
    return bpf->take(bpf->context, (struct sw_bytes){bytes, size}) ? 0 : -1;
}

static bool fail_to_load(struct sw_error *error)
{
    if (errno == EPERM)
        return sw_fail(error, "the bpf engine needs " RIGHTS ", and a container must allow the bpf "
                              "system call; try sudo, or another engine");
    return sw_fail_errno(error, "the bpf engine needs Linux 5.17 or later with BTF and BPF events, "
                                "and this kernel refused its program");
}

static bool load(struct sw_bpf *bpf, uint32_t rate_hz, struct sw_error *error)
{
    /* With this, libbpf tells all on standard error, the verifier's reasons included. */
    if (!getenv("STACKWEAVE_BPF_LOG"))
        bpf->libbpf_set_print(NULL);
    int processors = bpf->libbpf_num_possible_cpus();
    if (processors <= 0)
        return sw_fail(error, "the bpf engine cannot count the processors; mount /sys");
    bpf->object =
        bpf->bpf_object__open_mem(program_start, (size_t)(program_end - program_start), NULL);
    if (!bpf->object)
        return sw_fail_errno(error, "this libbpf cannot read the bpf engine's program");
    struct bpf_map *ring = bpf->bpf_object__find_map_by_name(bpf->object, "sw_ring");
    struct bpf_map *drafts = bpf->bpf_object__find_map_by_name(bpf->object, "sw_drafts");
    struct bpf_map *shared = bpf->bpf_object__find_map_by_name(bpf->object, "sw_shared");
    bpf->bpf_map__set_max_entries(ring, ring_size(rate_hz, processors));
    bpf->bpf_map__set_max_entries(drafts, (uint32_t)processors);
    if (bpf->bpf_object__load(bpf->object) < 0)
        return fail_to_load(error);

    bpf->sample_fd =
        bpf->bpf_program__fd(bpf->bpf_object__find_program_by_name(bpf->object, "sw_sample"));
    bpf->name_fd =
        bpf->bpf_program__fd(bpf->bpf_object__find_program_by_name(bpf->object, "sw_name"));
    void *memory = mmap(NULL, sizeof *bpf->shared, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf->bpf_map__fd(shared), 0);
    bpf->shared = memory == MAP_FAILED ? NULL : memory;
    if (bpf->shared)
        bpf->ring = bpf->ring_buffer__new(bpf->bpf_map__fd(ring), pass_record, bpf, NULL);
    return bpf->ring || sw_fail_errno(error, "cannot map the bpf engine's memory");
}

/* The kernel takes many milliseconds over a machine's first perf event, so one is opened while the
 * program is verified, and kept. It is never switched on. */
static void *open_keeper(void *argument)
{
    struct sw_bpf *bpf = argument;
    bpf->keeper_fd = sw_perf_open_silent_clock(getpid(), UINT32_MAX);
    bpf->keeper_errno = errno;
    return NULL;
}

static bool try_attaching(struct sw_bpf *bpf, struct sw_error *error)
{
    errno = bpf->keeper_errno;
    if (bpf->keeper_fd < 0)
        return sw_fail_errno(error, "the bpf engine needs perf events, which take " RIGHTS
                                    " and which a container may deny");
    SW_AUTO_FD int link = sw_bpf_attach(bpf, bpf->keeper_fd, (union sw_bpf_ticket){0});
    return link >= 0 || fail_to_load(error);
}

struct sw_bpf *sw_bpf_open(uint32_t rate_hz, struct sw_error *error)
{
    struct sw_bpf *bpf = SW_NEW(struct sw_bpf);
    pthread_t opener;
    bool has_opener = pthread_create(&opener, NULL, open_keeper, bpf) == 0;
    bool loaded = find_library(bpf, error) && load(bpf, rate_hz, error);
    if (has_opener)
        pthread_join(opener, NULL);
    else
        open_keeper(bpf);
    if (loaded && try_attaching(bpf, error))
        return bpf;
    sw_bpf_close(bpf);
    return NULL;
}

void sw_bpf_close(struct sw_bpf *bpf)
{
    if (!bpf)
        return;
    if (bpf->ring)
        bpf->ring_buffer__free(bpf->ring);
    if (bpf->shared)
        munmap(bpf->shared, sizeof *bpf->shared);
    if (bpf->object)
        bpf->bpf_object__close(bpf->object);
    sw_auto_close(&bpf->keeper_fd);
    free(bpf);
}

struct sw_bpf_shared *sw_bpf_shared(struct sw_bpf *bpf)
{
    return bpf->shared;
}

int sw_bpf_attach(struct sw_bpf *bpf, int event_fd, union sw_bpf_ticket ticket)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = ticket.word);
    int link = bpf->bpf_link_create(bpf->sample_fd, event_fd, BPF_PERF_EVENT, &options);
    return link < 0 ? -1 : link;
}

void sw_bpf_drain(struct sw_bpf *bpf, sw_bpf_taker *take, void *context)
{
    bpf->take = take;
    bpf->context = context;
    bpf->ring_buffer__consume(bpf->ring);
}

const char *sw_bpf_name(struct sw_bpf *bpf, uint64_t address)
{
    char *name = bpf->shared->name;
    bpf->shared->named_address = address;
    name[0] = '\0';
    LIBBPF_OPTS(bpf_test_run_opts, options);
    bpf->bpf_prog_test_run_opts(bpf->name_fd, &options);
    /* For want of a name the kernel gives the address, which is a secret of its own. */
    return name[0] && strncmp(name, "0x", 2) != 0 ? name : NULL;
}
