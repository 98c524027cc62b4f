# linserve_proto_library(NAME MESSAGES file... [SERVICES file...] [PUBLIC dependency...])
# Files are named from this folder, without ".proto".
function(linserve_proto_library name)
  cmake_parse_arguments(arg "" "" "MESSAGES;SERVICES;PUBLIC" ${ARGN})
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  foreach(file IN LISTS arg_MESSAGES arg_SERVICES)
    set(outputs ${out}/${file}.pb.cc ${out}/${file}.pb.h)
    set(flags --cpp_out=${out})
    if(file IN_LIST arg_SERVICES)
      list(APPEND outputs ${out}/${file}.grpc.pb.cc ${out}/${file}.grpc.pb.h)
      list(APPEND flags --grpc_out=${out}
           --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND protobuf::protoc ${flags} -I ${CMAKE_CURRENT_SOURCE_DIR} ${file}.proto
      DEPENDS ${file}.proto
      COMMENT "Generating ${file}")
    list(APPEND sources ${outputs})
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${out})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf gRPC::grpc++ ${arg_PUBLIC})
  # Generated files define the same static names.
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
endfunction()

linserve_proto_library(linserve_proto
  MESSAGES
    linserve/v1/comparison
    linserve/v1/distributed
    linserve/v1/drift
    linserve/v1/effects
    linserve/v1/evaluation
    linserve/v1/fault
    linserve/v1/file
    linserve/v1/live
    linserve/v1/model
    linserve/v1/prediction
    linserve/v1/registry
    linserve/v1/review
    linserve/v1/rollout
    linserve/v1/spec
    linserve/v1/statistics
    linserve/v1/table
    linserve/v1/training
    linserve/v1/warning
  SERVICES linserve/v1/service)

linserve_proto_library(linserve_storage_proto
  MESSAGES
    linserve/pass/v1/pass
    linserve/storage/v1/drift
    linserve/storage/v1/features
    linserve/storage/v1/log
    linserve/storage/v1/model
  PUBLIC linserve_proto)

linserve_proto_library(linserve_inference_proto MESSAGES inference/inference)
