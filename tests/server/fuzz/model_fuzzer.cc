// The input is a stored model's message, without the head of its file. Most changes to it are made
// by structure, since changed bytes seldom parse.

#include <algorithm>
#include <cstdint>
#include <string>

#include <google/protobuf/stubs/logging.h>

#include "tests/server/model_exercise.h"
#include "tests/server/model_mutator.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  const google::protobuf::LogSilencer quiet;
  std::mt19937_64 random(seed);
  linserve::storage::v1::Model message;
  if (random() % 10 == 0 || !message.ParseFromArray(data, static_cast<int>(size))) {
    return LLVMFuzzerMutate(data, size, room);
  }
  linserve::server::MutateStructure(message, random);
  const std::string bytes = message.SerializeAsString();
  return bytes.size() > room ? size : std::ranges::copy(bytes, data).out - data;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const google::protobuf::LogSilencer quiet;
  linserve::storage::v1::Model message;
  if (message.ParseFromArray(data, static_cast<int>(size)))
    linserve::server::ExerciseModel(message);
  return 0;
}
