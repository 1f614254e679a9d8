#include "vm/custom/registration.h"

bool sw_registration_read(struct sw_memory *memory, uint64_t address, struct sw_registration *entry)
{
    struct sw_registered *head = &entry->head;
    if (!sw_read(&memory->reader, address, head, sizeof *head))
        return false;
    size_t size = head->name_size + head->file_size;
    if (size >= sizeof entry->texts ||
        (size && !sw_read(&memory->reader, address + sizeof *head, entry->texts, size)))
        return false;
    entry->texts[size] = '\0';
    entry->name = entry->texts;
    entry->file = entry->texts + head->name_size;
    return true;
}

uint64_t sw_registration_find(const struct sw_module *modules, size_t count)
{
    struct sw_address_range section;
    for (size_t i = 0; i < count; i++)
        if (sw_binary_section(modules[i].binary, SW_REGISTRY_SECTION, &section))
            return modules[i].bias + section.start;
    return 0;
}

uint64_t sw_registration_pointer(struct sw_memory *memory, uint64_t sign, size_t offset)
{
    struct sw_registry_sign copy;
    uintptr_t pointer;
    if (sign && sw_read(&memory->reader, sign, &copy, sizeof copy) &&
        copy.version == SW_REGISTRY_VERSION && copy.registry &&
        sw_read(&memory->reader, (uintptr_t)copy.registry + offset, &pointer, sizeof pointer))
        return pointer;
    return 0;
}
