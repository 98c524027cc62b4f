add_executable(linserve-empty-server EXCLUDE_FROM_ALL empty_server.cc)
linserve_configure(linserve-empty-server)
target_link_libraries(linserve-empty-server PRIVATE absl::synchronization linserve_proto)
