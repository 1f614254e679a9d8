# One libFuzzer program for each reader. All of the code is sanitized, but only the readers, the
# writers, the walkers and the model guide the fuzzer.
set(subject_sources ${sources} ${cli_sources} ${PROJECT_SOURCE_DIR}/src/bpf/absent.c)
list(FILTER subject_sources EXCLUDE REGEX "/src/cli/main\\.c$")
set(traced_sources ${subject_sources})
list(FILTER traced_sources INCLUDE REGEX
  "/src/(format/|profile/|jitlog/|view/jit|walk/|vm/|binary/(macho|elf_file|unwinder|.*functions))")

set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_compile_options(-O1 -gline-tables-only ${sanitizers})
add_link_options(${sanitizers} -fsanitize=fuzzer)
set_source_files_properties(${traced_sources} PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)

add_library(subject STATIC ${subject_sources})
target_include_directories(subject PUBLIC ../../src ../../include)
target_compile_definitions(subject PRIVATE SW_WEB_FOLDER="${PROJECT_SOURCE_DIR}/web"
  SW_BUNDLE_FOLDER="${bundle}")
add_dependencies(subject bundle)
target_link_libraries(subject
  PUBLIC PkgConfig::LIBRARIES ${IBERTY} Threads::Threads m ${CMAKE_DL_LIBS})

add_custom_target(fuzzers)
function(add_fuzzer name source)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} subject)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(fuzzers fuzz_${name})
endfunction()

foreach(reader weave html vmprof gperftools pprof folded speedscope jitlog)
  add_fuzzer(${reader} fuzz_reader.c)
  target_compile_definitions(fuzz_${reader} PRIVATE FUZZED_FORMAT=sw_${reader}_format)
endforeach()
foreach(name symbols query walkers)
  add_fuzzer(${name} fuzz_${name}.c)
endforeach()
target_link_options(fuzz_walkers PRIVATE -Wl,--wrap=pread64)
