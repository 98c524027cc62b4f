#pragma once

#include <cstddef>
#include <string>

#include "core/data/table.h"
#include "inference/inference.pb.h"
#include "server/codec/table_limits.h"

namespace linserve::server {

// A request's tensor, with its axes after the first joined into one.
struct InputTensor {
  std::string name;
  size_t rows = 0;
  size_t width = 0;
  Cells elements;  // Numbers, Integers or Strings: rows x width of them, row after row
};

// Takes the elements from `raw` or, if that is null, from the tensor's contents.
absl::StatusOr<InputTensor> DecodeTensor(
    const inference::ModelInferRequest::InferInputTensor& tensor, const std::string* raw,
    const TableLimits& limits);

}  // namespace linserve::server
