# Joins the page's modules and style sheets: cmake -DWEB=web -DOUT=FOLDER -P bundle.cmake
#
# Each module becomes a function that returns its exports. It may use only these forms, each at the
# start of a line, and no cycle:
#   import { a, b } from "./other.js";
#   export function a / export async function a / export const a / export class A
cmake_minimum_required(VERSION 3.16)

set(name "[A-Za-z_][A-Za-z0-9_]*")

function(add_module path importers)
  if(path IN_LIST importers)
    message(FATAL_ERROR "These modules import each other: ${importers}")
  endif()
  get_property(added GLOBAL PROPERTY added)
  if(path IN_LIST added)
    return()
  endif()
  file(READ ${WEB}/${path} text)
  string(PREPEND text "\n")
  get_filename_component(folder ${WEB}/${path} DIRECTORY)
  while(text MATCHES "\nimport ({[^}]*}) from \"([^\"]+)\"")
    set(statement "${CMAKE_MATCH_0}")
    string(REPLACE " as " ": " names "${CMAKE_MATCH_1}")
    get_filename_component(other ${CMAKE_MATCH_2} ABSOLUTE BASE_DIR ${folder})
    file(RELATIVE_PATH other ${WEB} ${other})
    add_module(${other} "${importers};${path}")
    string(REPLACE "${statement}" "\nconst ${names} = modules[\"${other}\"]" text "${text}")
  endwhile()
  set(declaration "(async function|function|const|class) (${name})")
  string(REGEX MATCHALL "\nexport ${declaration}" exports "${text}")
  list(TRANSFORM exports REPLACE "\nexport ${declaration}" "\\2")
  list(JOIN exports ", " exports)
  string(REGEX REPLACE "\nexport (${declaration})" "\n\\1" text "${text}")
  if(text MATCHES "\n((import|export) [^\n]*)|(</[sS][cC][rR][iI][pP][tT]|<!--)")
    message(FATAL_ERROR "${path}: this cannot be embedded: ${CMAKE_MATCH_0}")
  endif()
  set_property(GLOBAL APPEND PROPERTY added ${path})
  file(APPEND ${OUT}/page.js "modules[\"${path}\"] = (() => {${text}return { ${exports} };\n})();\n")
endfunction()

# The page's Content-Security-Policy names its script and its styles by this.
function(write_digest file)
  file(SHA256 ${file} hex)
  string(APPEND hex 00)
  set(alphabet ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  foreach(index RANGE 42)
    math(EXPR start "${index} * 6 / 4")
    string(SUBSTRING ${hex} ${start} 2 byte)
    math(EXPR value "(0x${byte} >> (2 - ${index} % 2 * 2)) & 63")
    string(SUBSTRING ${alphabet} ${value} 1 letter)
    string(APPEND digest ${letter})
  endforeach()
  file(WRITE ${file}.digest "sha256-${digest}=")
endfunction()

file(WRITE ${OUT}/page.js "const modules = {};\n")
add_module(page/main.js "")

# The shell's and the widgets' come first, so that a view's can override them.
file(GLOB shell_sheets ${WEB}/page/*.css ${WEB}/ui/*.css)
file(GLOB sheets ${WEB}/*/*.css)
list(PREPEND sheets ${shell_sheets})
list(REMOVE_DUPLICATES sheets)
file(WRITE ${OUT}/page.css "")
foreach(sheet ${sheets})
  file(READ ${sheet} text)
  file(APPEND ${OUT}/page.css "${text}")
endforeach()

write_digest(${OUT}/page.js)
write_digest(${OUT}/page.css)
