#pragma once

#include <vector>

namespace linserve::server {

// Copies between protobuf's repeated fields and vectors.

template <typename Field>
std::vector<typename Field::value_type> ToVector(const Field& field) {
  return {field.begin(), field.end()};
}

template <typename Values, typename Field>
void Fill(const Values& values, Field* field) {
  field->Assign(values.begin(), values.end());
}

}  // namespace linserve::server
