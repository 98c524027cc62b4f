#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "core/train/train.h"
#include "linserve/v1/training.pb.h"
#include "server/api/backend.h"
#include "server/api/call.h"
#include "server/api/update_source.h"
#include "server/codec/sha256.h"

namespace linserve::server {

// One training call, from its first message to the stored version, wherever its rows are.
class TrainingCall {
 public:
  TrainingCall(Backend& backend, Call& call);

  // The spec that the request asks for, with what it takes from `like`.
  absl::StatusOr<v1::Spec> GivenSpec(const v1::TrainRequest& request);
  // Checks all that needs no data.
  absl::Status Start(const v1::TrainRequest& request);
  // The same for a version that is made from others, and not from the request's spec.
  absl::Status StartRevision(const v1::TrainRequest& request, Provenance provenance);
  Provenance& provenance() { return provenance_; }
  // Whether the caller may add a fit to the queue, so that an upload can be refused at its start.
  absl::Status CheckRoom();
  absl::Status TakeWordVectors(const v1::WordVectorChunk& chunk);
  // With the word vectors taken so far.
  const Spec& spec() const { return spec_; }
  // Null unless the request is an update.
  const UpdateSource* update() const { return update_.get(); }
  // The version that the request repeats or updates, or null.
  const Version* source() const { return update_ ? update_->version.get() : like_.get(); }
  void NoteLoggedRows(const v1::LoggedSpan& span);

  struct Fitting {
    std::function<std::string()> data_fingerprint;  // runs beside the fit
    TrainingPool& pool;
    std::function<void(const Progress&)> progress;
    std::function<absl::StatusOr<Model>(const TrainContext&)> fit;
  };
  // Fits and stores a version, unless the same request has made one before.
  absl::Status Finish(const Fitting& fitting, v1::TrainResponse* response);

 private:
  absl::Status Plan(const v1::TrainRequest& request, absl::FunctionRef<absl::Status()> start);
  absl::Status StartFit(const v1::TrainRequest& request);
  absl::Status StartUpdate(const v1::TrainRequest& request);
  absl::StatusOr<Model> Fit(const Fitting& fitting, MemoryBudget::Reservation& memory);

  Backend& backend_;
  Call& call_;
  MemoryBudget::Reservation vector_memory_;
  std::shared_ptr<WordVectors> word_vectors_ = std::make_shared<WordVectors>();
  size_t vector_bytes_ = 0;
  Spec spec_;
  VersionPtr like_;
  std::unique_ptr<UpdateSource> update_;
  Publication publication_;
  Provenance provenance_;
  Sha256 digest_;
};

// Passes on each change of stage, and otherwise a few reports a second.
template <typename Response>
class ProgressReporter {
 public:
  explicit ProgressReporter(Stream& stream) : stream_(&stream) {}

  void operator()(const Progress& progress) {
    const auto now = std::chrono::steady_clock::now();
    if (progress.stage == stage_ && now < next_) return;
    stage_ = progress.stage;
    next_ = now + std::chrono::milliseconds(100);
    Response event;
    event.mutable_progress()->set_stage(static_cast<v1::Stage>(progress.stage));
    event.mutable_progress()->set_step(progress.step);
    event.mutable_progress()->set_fraction(progress.fraction);
    stream_->Offer(event);
  }

 private:
  Stream* stream_;
  Stage stage_ = Stage::kPreparing;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace linserve::server
