linserve_library(linserve_io SOURCES whole_file.cc)
