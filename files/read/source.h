#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace linserve::files {

// Where a file's bytes come from, and what the program that reads it can afford. The functions run
// only on the thread that calls the reader, and their exceptions pass through it.
struct Source {
  std::string name;  // for messages
  // Fills some of the room, and returns how much. It returns 0 only at the end.
  std::function<size_t(char* to, size_t room)> read;
  // Returns to the first byte. Without it, up to `replay_bytes` are kept to be read again.
  std::function<void()> rewind;
  size_t replay_bytes = size_t{30} << 20;
  int64_t bytes = 0;  // in all, or 0 if that is not known

  // Runs before each step of about a megabyte, with the memory that the reader will then hold.
  std::function<void(size_t bytes)> before_step;
  size_t max_columns = 1'000'000;
  size_t max_cell_bytes = SIZE_MAX;  // of a string
};

// A file, or for "-" standard input.
Source OpenPath(const std::string& path);

}  // namespace linserve::files
