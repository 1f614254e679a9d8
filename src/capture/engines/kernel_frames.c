#include "capture/engines/kernel_frames.h"

#include "bpf/loader.h"
#include "profile/label.h"

#include <stdio.h>
#include <string.h>

enum {
    ADDRESS_LIMIT = 1 << 16
};

static struct sw_place name_address(struct sw_session *session, uint64_t address)
{
    const char *text = sw_bpf_name(session->bpf, address);
    if (!text)
        return sw_session_kernel_place(session, SW_MARKER_NAMELESS, SW_KERNEL_LIBRARY);
    const char *module = strchr(text, '[');
    /* What follows a dot is the compiler's, as in "copy.constprop.0" and "read.cold". */
    char name[SW_BPF_NAME_SIZE];
    snprintf(name, sizeof name, "%.*s", 1 + (int)strcspn(text + 1, " ."), text);
    char library[SW_BPF_NAME_SIZE] = SW_KERNEL_LIBRARY;
    if (module)
        snprintf(library, sizeof library, SW_KERNEL_MODULE_START "%s", module + 1);
    return sw_session_kernel_place(session, name, library);
}

void sw_kernel_frames_add(struct sw_kernel_frames *known, struct sw_session *session,
                          struct sw_bytes addresses, sw_places *places)
{
    if (known->places.count > ADDRESS_LIMIT) {
        sw_map_free(&known->index);
        known->places.count = 0;
    }
    for (size_t i = addresses.size / sizeof(uint64_t); i-- > 0;) {
        uint64_t address;
        memcpy(&address, addresses.data + i * sizeof address, sizeof address);
        address -= i > 0; /* a call may be the last instruction of its function */
        size_t number = sw_map_get(&known->index, address);
        if (!number) {
            SW_VECTOR_PUSH(&known->places, name_address(session, address));
            number = known->places.count;
            sw_map_put(&known->index, address, number);
        }
        SW_VECTOR_PUSH(places, known->places.items[number - 1]);
    }
}

void sw_kernel_frames_free(struct sw_kernel_frames *known)
{
    sw_map_free(&known->index);
    SW_VECTOR_FREE(&known->places);
}
