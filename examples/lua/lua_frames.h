/* Lists the frames of an unchanged Lua 5.4 for stackweave.
 *
 * Link Lua statically, with -Wl,--wrap=luaV_execute,--wrap=_longjmp,--wrap=__longjmp_chk. */
#pragma once

#include <lua.h>
#include <stdbool.h>

/* Serves every state and thread from then on. Fails if this Lua's structures are not as expected.
 */
bool lua_frames_register(lua_State *state);

/* Names the function at `index`. A Lua function has no name of its own, so any other is shown as
 * `function@LINE`. */
void lua_frames_name(lua_State *state, int index, const char *name);
