# The BPF program and its loader, where the tools for them are at hand; see docs/bpf-engine.md.

option(SW_BPF "Build the bpf engine, if clang and libbpf's headers are found" ON)
if(SW_BPF AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  find_program(SW_CLANG clang)
  pkg_check_modules(LIBBPF QUIET libbpf>=1.0)
endif()

set(bpf_folder ${PROJECT_SOURCE_DIR}/src/bpf)
if(NOT (SW_BPF AND SW_CLANG AND LIBBPF_FOUND))
  message(STATUS "Leaving out the bpf engine, which needs x86-64, clang and libbpf 1.0")
  target_sources(core PRIVATE ${bpf_folder}/absent.c)
  return()
endif()

# libbpf takes the maps' descriptions from the debug information.
set(bpf_object ${PROJECT_BINARY_DIR}/program.bpf.o)
add_custom_command(OUTPUT ${bpf_object}
  COMMAND ${SW_CLANG} -target bpf -mcpu=v2 -O2 -g -ffreestanding -fno-stack-protector -Wall
          -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-compilation-dir=.
          -I${PROJECT_SOURCE_DIR}/src ${LIBBPF_CFLAGS}
          -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
          -c ${bpf_folder}/program.c -o ${bpf_object}
  DEPENDS ${bpf_folder}/program.c ${bpf_folder}/exchange.h VERBATIM)
target_sources(core PRIVATE ${bpf_folder}/loader.c)
set_source_files_properties(${bpf_folder}/loader.c PROPERTIES
  COMPILE_DEFINITIONS SW_BPF_OBJECT="${bpf_object}"
  INCLUDE_DIRECTORIES "${LIBBPF_INCLUDE_DIRS}"
  OBJECT_DEPENDS ${bpf_object})
