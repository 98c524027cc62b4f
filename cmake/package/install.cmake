# What `cmake --install` installs, and the Debian package that `cpack` makes of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS linserve linserve-server)
# The Python package looks for it in ../lib from the server.
install(TARGETS linserve-engine-1 DESTINATION lib)
install(TARGETS linserve_public EXPORT linserve-targets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY core/public/linserve TYPE INCLUDE)
# Libraries from outside the system's folders must still be found after installation. Linking with
# that run path at once spares the built programs the empty entry that CMake would pad theirs with.
set_target_properties(linserve linserve-server linserve-engine-1 linserve_public PROPERTIES
                      INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

set(proto_dir ${CMAKE_INSTALL_DATADIR}/linserve/proto)
install(DIRECTORY proto/ DESTINATION ${proto_dir}
        FILES_MATCHING PATTERN *.proto PATTERN storage EXCLUDE PATTERN pass EXCLUDE)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/linserve.service DESTINATION lib/systemd/system)
install(DIRECTORY docs/ TYPE DOC)
install(FILES examples/penguins.csv TYPE DOC)

# Both programs embed Chart.js, whose licence must travel with them.
file(READ LICENSE copyright)
foreach(package libcli11-dev libeigen3-dev libjs-chart.js nlohmann-json3-dev rapidjson-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(READ /usr/share/doc/${package}/copyright notice)
    string(APPEND copyright "\n\nThe programs embed Debian's package ${package}:\n\n${notice}")
  endif()
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/copyright "${copyright}")
install(FILES ${PROJECT_BINARY_DIR}/copyright TYPE DOC)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/linserve)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/linserve-config.cmake.in
  installed/linserve-config.cmake INSTALL_DESTINATION ${config_dir} PATH_VARS proto_dir)
write_basic_package_version_file(installed/linserve-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/installed/linserve-config.cmake
              ${PROJECT_BINARY_DIR}/installed/linserve-config-version.cmake
        DESTINATION ${config_dir})
install(EXPORT linserve-targets NAMESPACE linserve:: DESTINATION ${config_dir})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The linserve authors <linserve@localhost>"
    CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "gRPC server that trains and serves linear models")
set(CPACK_PACKAGE_DESCRIPTION
    "The server, its command-line client, its protos, a systemd unit, and a C++\nlibrary that trains and predicts in process.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
include(CPack)
