// The input is a TrainRequest, whose data has the form of every other call's. What the codec
// accepts is fitted within small limits, and the model must then load and be safe to use.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include <google/protobuf/stubs/logging.h>

#include "core/model/predict.h"
#include "core/train/train.h"
#include "linserve/v1/training.pb.h"
#include "server/codec/fingerprint.h"
#include "server/codec/model_file.h"
#include "server/codec/rows_codec.h"
#include "server/codec/spec_codec.h"
#include "server/codec/table_builder.h"
#include "server/codec/table_codec.h"

namespace linserve::server {
namespace {

constexpr int kMostPolls = 300;

absl::Status Reserve(size_t bytes) {
  return bytes <= size_t{128} << 20 ? absl::OkStatus() : ResourceExhausted("too large");
}

absl::StatusOr<Table> Decode(const v1::TrainRequest& request, const Schema* needed = nullptr) {
  return request.has_rows() ? DecodeRows(request.rows(), {}, 0, needed)
                            : DecodeTable(request.table(), {});
}

absl::StatusOr<Model> Fit(const v1::TrainRequest& request) {
  ASSIGN_OR_RETURN(const Table chunk, Decode(request));
  TableBuilder builder(Reserve);
  RETURN_IF_ERROR(builder.Append(chunk));
  RETURN_IF_ERROR(builder.Append(chunk));
  ASSIGN_OR_RETURN(const Table table, builder.Finish());
  const auto vectors = std::make_shared<WordVectors>();
  RETURN_IF_ERROR(AppendWordVectors(request.word_vectors(), vectors.get()));
  Fingerprinter().Of(table, vectors.get());
  ASSIGN_OR_RETURN(Spec spec, DecodeSpec(request.spec()));
  RETURN_IF_ERROR(CheckSpec(spec));
  if (!vectors->words.empty()) spec.features.word_vectors = vectors;
  std::atomic<int> polls = 0;
  return Train(table, spec,
               {.cancelled = [&] { return ++polls > kMostPolls; },
                .reserve_memory = Reserve,
                .limits = {.features = 64, .classes = 8, .levels = 32}});
}

absl::Status FitAndUse(const v1::TrainRequest& request) {
  ASSIGN_OR_RETURN(Model model, Fit(request));
  const auto stored = DecodeModelFile(EncodeModelFile({std::move(model)}).value(), "the fit");
  if (!stored.ok()) {
    std::puts(stored.status().ToString().c_str());
    std::fflush(stdout);
    std::abort();
  }
  ASSIGN_OR_RETURN(const Table table, Decode(request, &stored->model.schema));
  return Predict(stored->model, table, {.contributions = true}).status();
}

}  // namespace
}  // namespace linserve::server

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const google::protobuf::LogSilencer quiet;
  linserve::v1::TrainRequest request;
  if (request.ParseFromArray(data, static_cast<int>(size))) {
    linserve::server::FitAndUse(request).IgnoreError();
  }
  return 0;
}
