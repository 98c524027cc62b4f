#pragma once

#include <functional>
#include <optional>

#include "client/cli/shared_names.h"
#include "files/read/chunk.h"
#include "linserve/v1/prediction.pb.h"

namespace linserve::cli {

class Connection;

// Streams chunks to the model that `first` names, with its options. `next` runs on another thread,
// and `answer` on this one, for each reply in turn. Fails unless every row is answered.
void StreamPredictions(Connection& connection, const v1::PredictRequest& first,
                       const std::function<std::optional<Chunk>()>& next,
                       const std::function<void(v1::PredictResponse&)>& answer);

}  // namespace linserve::cli
