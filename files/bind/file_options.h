#pragma once

#include <string>

#include "files/read/column_plan.h"
#include "files/read/rows.h"
#include "linserve/v1/file.pb.h"
#include "linserve/v1/model.pb.h"
#include "linserve/v1/training.pb.h"

// A model remembers how its training file was read: the missing markers, the decimal mark and the
// date order in `InputSpec`, and the rest in tags.

namespace linserve::files {

// Fails on a value that means nothing.
ReadOptions ToReadOptions(const v1::FileOptions& given);

// Completes the options with what a model remembers. `inputs` is from its spec.
void Recall(const v1::InputSpec& inputs, ReadOptions& options);
void Recall(const v1::ModelInfo& model, ReadOptions& options);
// The columns whose levels a model's training put in lower case.
std::vector<std::string> RecallLowercase(const v1::ModelInfo& model);

// Records in the request how its file is read.
void Remember(const ReadOptions& options, const Header& header, const TablePlan& plan,
              v1::TrainRequest& request);

}  // namespace linserve::files
