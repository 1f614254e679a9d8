/* Where the C library keeps a thread's id, for VMs that know their threads only by pthread_t. */
#pragma once

#include "binary/binary.h"

/* The offset in a struct pthread; 0 unless one of the modules is glibc. */
uint32_t sw_pthread_tid_offset(const struct sw_module *modules, size_t count);
