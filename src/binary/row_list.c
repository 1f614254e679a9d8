#include "binary/row_list.h"

#include "binary/binary_private.h"
#include "binary/unwind_row.h"

#include <dwarf.h>

/* As a PLT's rule does, which libdw gives as one row. */
static bool depends_on_pc(Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count = 0;
    dwarf_frame_cfa(frame, &operations, &count);
    for (size_t i = 0; i < count; i++)
        if (operations[i].atom == DW_OP_breg0 + sw_dwarf_register_numbers[SW_REGISTER_PC])
            return true;
    return false;
}

/* Returns where the row ends. */
static uint64_t build_row(struct sw_unwind_table *table, uint64_t address,
                          struct sw_unwind_entry *entry)
{
    SW_AUTO_FREE Dwarf_Frame *frame = NULL;
    memset(&entry->row, 0, sizeof entry->row);
    if (dwarf_cfi_addrframe(table->eh_frame.cfi, address, &frame) != 0 &&
        dwarf_cfi_addrframe(table->debug_frame.cfi, address, &frame) != 0)
        return entry->function.end;
    sw_unwind_row_build(&entry->row, frame, address);
    Dwarf_Addr end = 0;
    dwarf_frame_info(frame, NULL, &end, NULL);
    return depends_on_pc(frame) ? address + 1 : end;
}

void sw_binary_each_row(struct sw_binary *binary, struct sw_address_range code,
                        sw_row_visitor *visit, void *context)
{
    struct sw_unwind_entry entry = {0};
    for (uint64_t address = code.start, end; address < code.end;
         address = SW_MAX(end, address + 1)) {
        if (address >= entry.function.end)
            entry = *sw_unwind_table_load(&binary->table, address);
        end = entry.is_described ? build_row(&binary->table, address, &entry) : entry.function.end;
        end = SW_MIN(end, entry.function.end);
        visit(context, address, &entry);
    }
}
