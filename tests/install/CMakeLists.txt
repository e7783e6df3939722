# A user's CMake project.
cmake_minimum_required(VERSION 3.13)
project(fib C)

find_package(filch ${WANTED} REQUIRED)

add_executable(app fib.c)
target_link_libraries(app filch::filch)

add_executable(app_static fib.c)
target_link_libraries(app_static filch::static)
