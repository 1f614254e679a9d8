cmake_minimum_required(VERSION 3.16)
project(stackweave VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

option(SW_SANITIZE "Build with ASan and UBSan" OFF)
option(SW_FUZZ "Build the fuzz targets, with clang" OFF)
option(SW_TESTS "Build the unit tests" OFF)
option(SW_WERROR "Make warnings errors" OFF)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 SW_VERSION="${PROJECT_VERSION}")
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  add_compile_options(-Wno-psabi) # a remark on how older compilers aligned atomics
endif()
if(SW_WERROR)
  add_compile_options(-Werror)
endif()
if(SW_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
  # With GCC's shared runtimes UBSan ignores log_path, by which the tests notice a report.
  add_link_options("$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libdeflate libdw libelf liblzma zlib)
find_library(IBERTY iberty REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
set(cli_sources ${sources})
list(FILTER sources EXCLUDE REGEX "/src/(bpf|cli|preload)/")
list(FILTER cli_sources INCLUDE REGEX "/src/cli/")

add_library(core STATIC ${sources})
target_include_directories(core PUBLIC src include)
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES ${IBERTY} Threads::Threads m ${CMAKE_DL_LIBS})
include(cmake/bpf.cmake)

# The assembler embeds these, unknown to the compiler's list of dependencies.
file(GLOB web_files CONFIGURE_DEPENDS web/*.js web/*.css)
set_source_files_properties(src/view/flamegraph.c PROPERTIES
  COMPILE_DEFINITIONS SW_WEB_FOLDER="${PROJECT_SOURCE_DIR}/web"
  OBJECT_DEPENDS "${web_files}")

file(GLOB page_files CONFIGURE_DEPENDS web/*/*.js web/*/*.css)
set(bundle ${PROJECT_BINARY_DIR}/web)
add_custom_command(OUTPUT ${bundle}/page.js
  BYPRODUCTS ${bundle}/page.css ${bundle}/page.js.digest ${bundle}/page.css.digest
  COMMAND ${CMAKE_COMMAND} -DWEB=${PROJECT_SOURCE_DIR}/web -DOUT=${bundle}
          -P ${PROJECT_SOURCE_DIR}/cmake/bundle.cmake
  DEPENDS ${page_files} cmake/bundle.cmake VERBATIM)
add_custom_target(bundle DEPENDS ${bundle}/page.js)
add_dependencies(core bundle)
set_source_files_properties(src/view/page.c PROPERTIES
  COMPILE_DEFINITIONS SW_BUNDLE_FOLDER="${bundle}"
  OBJECT_DEPENDS ${bundle}/page.js)

add_executable(stackweave ${cli_sources})
target_link_libraries(stackweave core)

# It goes into other programs, which have no sanitizer's runtime. A call through a symbol that is
# not bound yet would enter the dynamic linker from a signal handler.
file(GLOB tap_sources CONFIGURE_DEPENDS src/preload/*.c src/tap/*.c src/walk/*.c src/walk/arch/*.c)
add_library(stackweave-tap MODULE ${tap_sources})
target_include_directories(stackweave-tap PRIVATE src include)
target_compile_options(stackweave-tap PRIVATE -fno-sanitize=all -ffunction-sections)
target_link_options(stackweave-tap PRIVATE -fno-sanitize=all LINKER:-z,now,--gc-sections)
target_link_libraries(stackweave-tap Threads::Threads ${CMAKE_DL_LIBS})

# Likewise, for `record --jitlog`.
add_library(stackweave-jitlog MODULE src/preload/jitlog/library.c)
target_include_directories(stackweave-jitlog PRIVATE src)
target_compile_options(stackweave-jitlog PRIVATE -fno-sanitize=all)
target_link_options(stackweave-jitlog PRIVATE -fno-sanitize=all LINKER:-z,now)
target_link_libraries(stackweave-jitlog Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(stackweave stackweave-tap stackweave-jitlog)

include(cmake/libraries.cmake)
include(cmake/wheel.cmake)

if(SW_TESTS)
  enable_testing()
  file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    pkg_check_modules(TEST_LIBRARIES REQUIRED IMPORTED_TARGET cmocka libunwind)
  else()
    pkg_check_modules(TEST_LIBRARIES REQUIRED IMPORTED_TARGET cmocka)
    list(FILTER unit_tests EXCLUDE REGEX "test_unwinder.c$") # it is written in x86-64's assembly
  endif()
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} core PkgConfig::TEST_LIBRARIES)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  # Programs through which the Python tests reach a single layer.
  file(GLOB drivers CONFIGURE_DEPENDS tests/drivers/*.c)
  foreach(source ${drivers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} core)
  endforeach()
  # These are built elsewhere; here the linter learns how to read them.
  add_library(api_user OBJECT EXCLUDE_FROM_ALL tests/programs/api_user.c)
  target_include_directories(api_user PRIVATE include)
  file(GLOB baseline CONFIGURE_DEPENDS tests/baseline/*.c)
  add_library(baseline OBJECT EXCLUDE_FROM_ALL ${baseline})
  target_include_directories(baseline PRIVATE tests/baseline/include)
  file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/fuzz/*.c)
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_targets})
  target_include_directories(fuzz_targets PRIVATE src include)
  pkg_check_modules(LUA QUIET lua5.4)
  add_library(vm_users OBJECT EXCLUDE_FROM_ALL examples/toy/toy.c examples/lua/main.c
    examples/lua/lua_frames.c tests/programs/custom_vm.c tests/programs/first_vmprof.c)
  target_include_directories(vm_users PRIVATE include include/stackweave)
  target_include_directories(vm_users SYSTEM PRIVATE ${LUA_INCLUDE_DIRS})
endif()

# What `make bench` runs besides stackweave.
add_executable(floor EXCLUDE_FROM_ALL bench/floor.c)
add_executable(bpf_floor EXCLUDE_FROM_ALL bench/bpf_floor.c)
add_library(signal_floor MODULE EXCLUDE_FROM_ALL bench/signal_floor.c)
add_library(layers MODULE EXCLUDE_FROM_ALL tests/programs/layers.c)
set_target_properties(layers PROPERTIES C_VISIBILITY_PRESET default)
target_compile_options(layers PRIVATE -fomit-frame-pointer -Wno-missing-prototypes)

if(SW_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
