#pragma once

#include <string>
#include <vector>

#include "linserve/v1/evaluation.pb.h"

namespace linserve::cli {

// One figure of a model beside that of the constant predictor. NaN is undefined.
struct Headline {
  std::string metric;  // as the API names it
  std::string target;  // where there are several
  double model;
  double baseline;
};

std::vector<Headline> Headlines(const v1::EvaluateResponse& response);

// The headlines, the figures of each class, the confusion matrix and what is undefined.
void PrintEvaluation(const v1::EvaluateResponse& response, const std::string& rule);

// The main figures of each value of the column `by`, and the gaps between them. Of two
// classes, the rates are those of `positive`, or else of the last.
void PrintSegments(const v1::EvaluateResponse& response, const std::string& by,
                   const std::string& positive);

}  // namespace linserve::cli
