# find_package(filch) defines filch::filch, the shared library, and filch::static.
if(TARGET filch::filch)
  return()
endif()

# Resolves links first, as CMake may have come by way of /lib where that leads to /usr/lib.
get_filename_component(_filch_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_filch_prefix "${_filch_prefix}/../../.." ABSOLUTE)

add_library(filch::filch SHARED IMPORTED)
set_target_properties(filch::filch PROPERTIES
  IMPORTED_LOCATION "${_filch_prefix}/lib/libfilch.so"
  INTERFACE_LINK_LIBRARIES -pthread)

add_library(filch::static STATIC IMPORTED)
set_target_properties(filch::static PROPERTIES
  IMPORTED_LOCATION "${_filch_prefix}/lib/libfilch.a"
  INTERFACE_LINK_LIBRARIES "urcu-bp;urcu-common;-pthread")

set_target_properties(filch::filch filch::static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_filch_prefix}/include")

unset(_filch_prefix)
