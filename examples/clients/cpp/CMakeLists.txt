cmake_minimum_required(VERSION 3.25)
project(fruit LANGUAGES C CXX)

set(PROTO_DIR ${PROJECT_SOURCE_DIR}/../../../proto CACHE PATH "The folder that holds linserve/v1")

# Current protobuf ships a package file. Debian's is found by CMake's own module.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(gRPC CONFIG REQUIRED)

file(GLOB protos RELATIVE ${PROTO_DIR} ${PROTO_DIR}/linserve/v1/*.proto)
list(TRANSFORM protos REPLACE "proto$" pb.cc OUTPUT_VARIABLE generated)
list(APPEND generated linserve/v1/service.grpc.pb.cc)
add_custom_command(
  OUTPUT ${generated}
  COMMAND protobuf::protoc -I ${PROTO_DIR} --cpp_out=. --grpc_out=.
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${protos})

add_executable(fruit main.cc ${generated})
target_compile_features(fruit PRIVATE cxx_std_17)
target_include_directories(fruit PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(fruit PRIVATE gRPC::grpc++ protobuf::libprotobuf)
target_precompile_headers(fruit PRIVATE <google/protobuf/struct.pb.h>)
