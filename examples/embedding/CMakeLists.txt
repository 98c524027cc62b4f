cmake_minimum_required(VERSION 3.25)
project(penguins LANGUAGES CXX)

find_package(linserve 0.1 REQUIRED)
add_executable(penguins penguins.cc)
target_link_libraries(penguins PRIVATE linserve::linserve)
