#pragma once

#include <exception>
#include <future>
#include <optional>
#include <string_view>
#include <vector>

#include "client/cli/read/input.h"
#include "client/cli/read/rows.h"

namespace linserve::cli {

// Splits the next rows of a file into cells on another thread, while the caller works on these.
// Nothing else may read `rows` or move `input` until Next has given nothing. It is not for pipes,
// since it waits for its thread when it is destroyed.
class ReadAhead {
 public:
  ReadAhead(Rows& rows, const Input& input);

  // As that of Rows. A failure comes after the rows that were before it.
  std::optional<Row> Next();
  double fraction_read() const { return batch_.fraction_read; }

 private:
  struct Batch {
    std::vector<char> text;
    std::vector<std::string_view> cells;
    std::vector<Row> rows;
    std::exception_ptr failure;
    bool last = false;
    double fraction_read = 0;
  };

  // Fills `spare`, whose memory it uses again.
  void Begin(Batch spare);
  void Fill(Batch& batch);

  Rows& rows_;
  const Input& input_;
  Batch batch_;
  size_t taken_ = 0;  // of its rows
  std::future<Batch> next_;
};

}  // namespace linserve::cli
