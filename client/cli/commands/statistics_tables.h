#pragma once

#include <optional>
#include <string>

#include "client/cli/connection.h"

namespace linserve::cli {

// The tables of `show` about a version's coefficients. Each is the whole reply under --json.

struct TableOptions {
  std::optional<double> confidence_level;
  bool raw = false;
  bool json = false;
};

// With `ratios`, three more columns hold the odds or rate ratios.
void ShowInference(Connection& connection, const v1::ModelInfo& model, const TableOptions& options,
                   bool ratios);
void ShowRatingTable(Connection& connection, const v1::ModelInfo& model,
                     const TableOptions& options);
void ShowScorecard(Connection& connection, const v1::ModelInfo& model, const TableOptions& options,
                   const v1::PointScale& scale);
void WriteDossier(Connection& connection, const v1::ModelInfo& model, const std::string& path);
void ShowEffects(Connection& connection, const v1::ModelInfo& model, const TableOptions& options);
void ShowPath(Connection& connection, const v1::ModelInfo& model, const TableOptions& options);

// A version's whole path. It is empty where the version has none.
v1::GetPathResponse FetchPath(Connection& connection, const v1::ModelInfo& model);

}  // namespace linserve::cli
