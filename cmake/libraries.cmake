# libstackweave, shared and static, and what `make install` puts where.

set(whole_core -Wl,--whole-archive $<TARGET_FILE:core> -Wl,--no-whole-archive)

file(GENERATE OUTPUT empty.c CONTENT "")

# add_shared_core(TARGET MAP): the map says which names it exports.
# It stays loaded after dlclose: a program may have kept the address of its signal handler.
function(add_shared_core target map)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/${map})
  add_library(${target} SHARED ${PROJECT_BINARY_DIR}/empty.c)
  target_link_libraries(${target} PRIVATE ${whole_core} core)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports},--gc-sections,-z,now,-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME stackweave LINK_DEPENDS ${exports})
endfunction()

# The number in its name is that of the binary interface, which no release may break.
add_shared_core(shared exports.map)
set_target_properties(shared PROPERTIES SOVERSION 0)

# The Python package has its own, which also exports src/api/tables.h.
add_shared_core(package-library package_exports.map)
set_target_properties(package-library PROPERTIES LIBRARY_OUTPUT_DIRECTORY package)

# One object, so that every name but the public ones can be made local.
add_custom_command(OUTPUT libstackweave.a
  COMMAND ${CMAKE_LINKER} -r -o stackweave.o
          --whole-archive $<TARGET_FILE:core> --no-whole-archive ${IBERTY}
  COMMAND ${CMAKE_OBJCOPY} --wildcard -G stackweave_* -G vmprof_* stackweave.o
  COMMAND ${CMAKE_AR} crsD libstackweave.a stackweave.o
  DEPENDS core VERBATIM)
add_custom_target(static ALL DEPENDS libstackweave.a)

list(JOIN LIBRARIES_LDFLAGS " " private_libraries)
configure_file(${CMAKE_CURRENT_LIST_DIR}/stackweave.pc.in stackweave.pc @ONLY)

# The folders are fixed, since the program finds the tap, and pkg-config the rest, by relative paths.
install(TARGETS stackweave DESTINATION bin)
install(TARGETS stackweave-tap stackweave-jitlog DESTINATION lib/stackweave)
install(TARGETS shared DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/libstackweave.a DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/stackweave.pc DESTINATION lib/pkgconfig)
install(DIRECTORY include/ DESTINATION include)

# install_generated(KIND PATH): what `stackweave generate KIND` prints, under share/.
function(install_generated kind path)
  add_custom_command(OUTPUT generated.${kind} DEPENDS stackweave
    COMMAND stackweave generate ${kind} > generated.${kind})
  add_custom_target(generated_${kind} ALL DEPENDS generated.${kind})
  get_filename_component(folder ${path} DIRECTORY)
  get_filename_component(name ${path} NAME)
  install(FILES ${PROJECT_BINARY_DIR}/generated.${kind} DESTINATION share/${folder} RENAME ${name})
endfunction()

if(NOT (CMAKE_CROSSCOMPILING OR SW_SANITIZE OR SW_FUZZ))
  install_generated(man man/man1/stackweave.1)
  install_generated(bash bash-completion/completions/stackweave)
  install_generated(zsh zsh/site-functions/_stackweave)
  install_generated(fish fish/vendor_completions.d/stackweave.fish)
endif()
