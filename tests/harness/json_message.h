#pragma once

#include <stdexcept>
#include <string>

#include <google/protobuf/util/json_util.h>

namespace linserve::harness {

// A protobuf message from its JSON form. Throws if the text does not fit the type.
template <typename Message>
Message FromJson(const std::string& json) {
  Message message;
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (!status.ok()) throw std::invalid_argument(status.ToString() + " in " + json);
  return message;
}

}  // namespace linserve::harness
