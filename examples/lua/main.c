/* Runs a Lua script and profiles it.
 *
 *     cc -O2 -g main.c lua_frames.c -o profiled-lua $(pkg-config --cflags lua5.4) -l:liblua5.4.a \
 *         -lm -Wl,--wrap=luaV_execute,--wrap=_longjmp,--wrap=__longjmp_chk \
 *         $(pkg-config --cflags --libs stackweave)
 *     ./profiled-lua demo.lua lua.svg
 */
#include "lua_frames.h"

#include <stackweave.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

/* The __newindex of the globals: a function is named for the first global that it is put in. */
static int define_global(lua_State *state)
{
    if (lua_type(state, 2) == LUA_TSTRING)
        lua_frames_name(state, 3, lua_tostring(state, 2));
    lua_rawset(state, 1);
    return 0;
}

static lua_State *open_lua(void)
{
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    lua_pushglobaltable(state);
    lua_newtable(state);
    lua_pushcfunction(state, define_global);
    lua_setfield(state, -2, "__newindex");
    lua_setmetatable(state, -2);
    lua_pop(state, 1);
    return state;
}

static int fail(const char *message)
{
    fprintf(stderr, "%s\n", message ? message : "the script failed");
    return 1;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return fail("usage: profiled-lua SCRIPT [OUTPUT]");
    lua_State *state = open_lua();
    if (!lua_frames_register(state))
        return fail("this Lua is not laid out as 5.4 is");
    struct stackweave_options options = STACKWEAVE_OPTIONS_INIT;
    struct stackweave_error error;
    options.path = argv[2];
    if (options.path && stackweave_start(&options, &error) != 0)
        return fail(error.message);
    int status = luaL_dofile(state, argv[1]) == LUA_OK ? 0 : fail(lua_tostring(state, -1));
    if (options.path && stackweave_stop(&error) != 0)
        status = fail(error.message);
    lua_close(state);
    return status;
}
