# What the wheel holds besides python/stackweave. pyproject.toml installs only this component.

add_executable(launcher EXCLUDE_FROM_ALL python/launcher.c)
if(NOT SKBUILD)
  return()
endif()

install(PROGRAMS $<TARGET_FILE:launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME stackweave
        COMPONENT wheel)

install(TARGETS stackweave DESTINATION stackweave/bin COMPONENT wheel)
install(TARGETS stackweave-tap stackweave-jitlog DESTINATION stackweave/lib/stackweave COMPONENT wheel)
install(TARGETS package-library DESTINATION stackweave/lib COMPONENT wheel)
