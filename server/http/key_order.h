#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace linserve::server {

// The keys of a JSON request's `rows` as they are written, which protobuf's parser forgets. Empty
// unless every row has them in the same order.
std::vector<std::string> KeyOrderOfRows(std::string_view json);

}  // namespace linserve::server
