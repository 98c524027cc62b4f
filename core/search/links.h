#pragma once

#include <vector>

#include "core/design/job.h"

namespace linserve::gam {

// A link for a regression with the squared loss, with the bounds of its predictions.
struct LinkChoice {
  LinkKind link = LinkKind::kUnspecified;
  std::vector<double> bounds;
};

// Checks the targets against a link that the spec names, and fills in its bounds.
absl::Status ResolveLink(TrainingData& data);

// The job's own link, and then any other that its targets make worth trying.
std::vector<LinkChoice> LinksToTry(const Job& job);

}  // namespace linserve::gam
