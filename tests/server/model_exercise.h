#pragma once

#include "linserve/storage/v1/model.pb.h"

namespace linserve::server {

struct Exercised {
  bool accepted = false;
  bool predicted = false;
};

// Loads a model as a file and as JSON. Whatever is accepted then predicts, explains, is evaluated,
// compared and described, counts drift, and is exported. It aborts if the export does not load.
Exercised ExerciseModel(const storage::v1::Model& message);

}  // namespace linserve::server
