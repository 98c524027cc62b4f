#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "client/cli/shared_names.h"
#include "files/read/table_reader.h"

namespace linserve::cli {

// A uniform random sample of a file's rows, as many as a scatter plot can show. The same file
// always gives the same sample.
class RowSample {
 public:
  void Offer(const Row& row);
  // The sample as the reader, which has read all these rows, encodes it.
  std::vector<Chunk> Encode(TableReader& reader) const;

 private:
  struct Kept {
    int64_t line;
    size_t bytes;
    std::vector<std::string> cells;
  };

  std::mt19937_64 random_;
  std::map<uint64_t, Kept> rows_;  // the rows that drew the smallest numbers
  uint64_t cutoff_ = UINT64_MAX;
  size_t bytes_ = 0;
};

}  // namespace linserve::cli
