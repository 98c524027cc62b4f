#pragma once

#include <string>
#include <vector>

#include "client/cli/shared_names.h"
#include "files/read/chunk.h"
#include "linserve/v1/evaluation.pb.h"
#include "linserve/v1/model.pb.h"

namespace linserve::cli {

class Connection;

// Writes one HTML page that needs no network. `sample` holds some of the evaluated rows, with the
// model's inputs and then its targets, and gives the points of the plots.
void WriteReport(const std::string& path, Connection& connection, const v1::ModelInfo& model,
                 const v1::Decision& decision, const v1::EvaluateResponse& evaluation,
                 const std::vector<Chunk>& sample);

}  // namespace linserve::cli
