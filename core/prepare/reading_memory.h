#pragma once

#include "core/data/table.h"
#include "core/model/spec.h"

namespace linserve {

// The bytes that ReadTrainingData takes beside the table.
struct ReadingMemory {
  double kept = 0;     // in its result
  double passing = 0;  // beside that, while it reads
};

ReadingMemory MemoryToRead(const Table& table, const Spec& spec);

}  // namespace linserve
