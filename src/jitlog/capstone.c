#include "jitlog/capstone.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* capstone's own numbers. Its header would tie a build to one version, and a wheel meets both. */
enum {
    ARM,
    ARM64,
    X86 = 3,
    POWER,
    SYSTEM_Z = 6,
    MODE_32 = 1 << 2,
    MODE_64 = 1 << 3,
    MNEMONIC_SIZE = 32,
};

#define MODE_BIG_ENDIAN (1U << 31)

/* The start of its `cs_insn`. */
struct instruction {
    unsigned id;
    uint64_t address;
    uint16_t size;
    char rest[]; /* the bytes, the mnemonic and the operands */
};

static const struct version {
    const char *library;
    size_t bytes_size;
} versions[] = {{"libcapstone.so.5", 24}, {"libcapstone.so.4", 16}};

/* The first that fits holds. */
static const struct machine {
    const char *pattern;
    int architecture;
    unsigned mode;
    size_t least_size; /* of an instruction */
} machines[] = {
    {"x86*", X86, MODE_64, 1},
    {"amd64", X86, MODE_64, 1},
    {"i[3-6]86", X86, MODE_64, 1},
    {"aarch64", ARM64, 0, 4},
    {"arm64", ARM64, 0, 4},
    {"arm*", ARM, 0, 4},
    {"ppc64le", POWER, MODE_64, 4},
    {"ppc64", POWER, MODE_64 | MODE_BIG_ENDIAN, 4},
    {"s390x", SYSTEM_Z, MODE_BIG_ENDIAN, 2},
};

struct sw_capstone {
    const struct version *version;
    const struct machine *machine;
    size_t handle;
    struct instruction *instruction;
    bool (*decode)(size_t, const uint8_t **, size_t *, uint64_t *, struct instruction *);
    void (*free)(struct instruction *, size_t);
    int (*close)(size_t *);
};

static const struct machine *find_machine(const char *name)
{
    for (size_t i = 0; i < SW_COUNT(machines); i++)
        if (fnmatch(machines[i].pattern, name, FNM_CASEFOLD) == 0)
            return &machines[i];
    return NULL;
}

bool sw_machine_is_x86(const char *machine)
{
    const struct machine *known = find_machine(machine);
    return known && known->architecture == X86;
}

/* The log names the kernel's machine, which a 32-bit PyPy may run on too. */
static bool start(struct sw_capstone *capstone, void *library, bool is_32_bit)
{
    int (*open)(int, unsigned, size_t *) = dlsym(library, "cs_open");
    struct instruction *(*allocate)(size_t) = dlsym(library, "cs_malloc");
    capstone->decode = dlsym(library, "cs_disasm_iter");
    capstone->free = dlsym(library, "cs_free");
    capstone->close = dlsym(library, "cs_close");
    int architecture = capstone->machine->architecture;
    unsigned mode = is_32_bit && architecture == X86 ? MODE_32 : capstone->machine->mode;
    if (!open || !allocate || !capstone->decode || !capstone->free || !capstone->close ||
        open(is_32_bit && architecture == ARM64 ? ARM : architecture, mode, &capstone->handle) != 0)
        return false;
    capstone->instruction = allocate(capstone->handle);
    return capstone->instruction;
}

struct sw_capstone *sw_capstone_open(const char *machine, bool is_32_bit, struct sw_error *error)
{
    struct sw_capstone capstone = {.machine = find_machine(machine)};
    void *library = NULL;
    for (size_t i = 0; i < SW_COUNT(versions) && !library; i++) {
        capstone.version = &versions[i];
        library = dlopen(versions[i].library, RTLD_LAZY | RTLD_NODELETE);
    }
    if (!library) {
        sw_fail(error, "machine code needs capstone 4 or 5; on Debian and Ubuntu, install "
                       "libcapstone-dev");
        return NULL;
    }
    bool started = capstone.machine && start(&capstone, library, is_32_bit);
    dlclose(library);
    if (started)
        return memcpy(SW_NEW(struct sw_capstone), &capstone, sizeof capstone);
    sw_fail(error, "capstone cannot disassemble code for the machine '%.40s'", machine);
    return NULL;
}

size_t sw_capstone_decode(struct sw_capstone *capstone, struct sw_bytes code, uint64_t address,
                          char *text, size_t room)
{
    struct sw_bytes rest = code;
    if (capstone->decode(capstone->handle, &rest.data, &rest.size, &address,
                         capstone->instruction)) {
        const char *mnemonic = capstone->instruction->rest + capstone->version->bytes_size;
        const char *operands = mnemonic + MNEMONIC_SIZE;
        snprintf(text, room, "%s%s%s", mnemonic, *operands ? " " : "", operands);
        return capstone->instruction->size;
    }
    size_t size = SW_MIN(code.size, capstone->machine->least_size);
    snprintf(text, room, ".byte");
    for (size_t i = 0; i < size; i++)
        snprintf(text + strlen(text), room - strlen(text), "%s 0x%02x", i ? "," : "", code.data[i]);
    return size;
}

void sw_capstone_close(struct sw_capstone *capstone)
{
    capstone->free(capstone->instruction, 1);
    capstone->close(&capstone->handle);
    free(capstone);
}
