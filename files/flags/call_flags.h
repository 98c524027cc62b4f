#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "files/flags/file_flags.h"
#include "files/flags/spec_flags.h"
#include "linserve/v1/evaluation.pb.h"
#include "linserve/v1/live.pb.h"
#include "linserve/v1/prediction.pb.h"
#include "linserve/v1/review.pb.h"
#include "linserve/v1/training.pb.h"

// The flags of the calls that take a file. Their handlers point into these objects.

namespace linserve::files {

class TrainFlags {
 public:
  std::vector<FlagGroup> Groups();
  // Completes `request` and the file's options, after the handlers have run. `like` is the version
  // that `request.like` names, or null.
  void Finish(const v1::ModelInfo* like);

  v1::TrainRequest request;
  SpecFlags spec;
  FileFlags file;

 private:
  void Record(Flag& flag);
  void AddTag(const std::string& tag);

  std::vector<std::pair<std::string, std::function<void()>>> given_;
};

struct PredictFlags {
  std::vector<FlagGroup> Groups();

  v1::PredictRequest request;
  FileFlags file;
  bool raw = false;
};

struct EvaluateFlags {
  std::vector<FlagGroup> Groups();

  v1::EvaluateRequest request;
  FileFlags file;
};

struct EditFlags {
  std::vector<FlagGroup> Groups();

  v1::EditRequest request;
  FileFlags file;
};

struct LabelFlags {
  std::vector<FlagGroup> Groups() { return {file.Group()}; }

  v1::LabelRequest request;
  FileFlags file;
};

}  // namespace linserve::files
