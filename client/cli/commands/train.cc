#include <map>
#include <optional>

#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_upload.h"
#include "client/cli/commands/log_flags.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "files/bind/chunk_table.h"
#include "files/bind/training_binding.h"
#include "files/flags/advice.h"
#include "files/flags/call_flags.h"
#include "files/read/word_vector_reader.h"

namespace linserve::cli {
namespace {

using TrainUploader = Uploader<v1::TrainStreamRequest>;

void UploadTable(TableReader& reader, TrainUploader& uploader, ProgressBar& bar) {
  while (const std::optional<Chunk> chunk = reader.Next()) {
    v1::TrainStreamRequest message;
    FillTable(*chunk, *message.mutable_table());
    if (!uploader.Send(std::move(message))) return;
    bar.Show("uploading", reader.fraction_read(), fmt::format("{} rows", reader.rows_read()));
  }
}

void UploadWordVectors(WordVectorReader& reader, TrainUploader& uploader, ProgressBar& bar) {
  while (const std::optional<WordVectors> vectors = reader.Next()) {
    v1::TrainStreamRequest message;
    v1::WordVectorChunk& chunk = *message.mutable_word_vectors();
    chunk.set_dimension(vectors->dimension);
    chunk.mutable_words()->Add(vectors->words.begin(), vectors->words.end());
    chunk.mutable_values()->Add(vectors->values.begin(), vectors->values.end());
    if (!uploader.Send(std::move(message))) return;
    bar.Show("uploading", reader.fraction_read(), "word vectors");
  }
  if (reader.skipped_words() > 0) {
    Warn(fmt::format("{} word vectors were left out, since their words are not UTF-8",
                     reader.skipped_words()));
  }
}

void ShowTrainingProgress(const v1::Progress& progress, ProgressBar& bar) {
  const std::map<v1::Stage, const char*> labels = {{v1::STAGE_QUEUED, "queued"},
                                                   {v1::STAGE_PREPARING, "preparing"},
                                                   {v1::STAGE_VALIDATING, "validating"}};
  const auto label = labels.find(progress.stage());
  bar.Show(label == labels.end() ? "fitting" : label->second, progress.fraction(),
           progress.step() == 0 ? "" : fmt::format("step {}", progress.step()));
}

std::string ReadSpecFile(const std::string& path) {
  Input input(OpenPath(path), "", 1 << 16);
  while (input.Extend()) {
  }
  return std::string(input.window());
}

class TrainCommand : public Command {
 public:
  Usage Describe() override {
    flags_.spec.spec_json = ReadSpecFile;
    Usage usage = {
        "train", "Fit a model to a file and store it as a new version",
        "  linserve train penguins penguins.csv --target species\n"
        "  linserve train churn customers.csv --target churn --features auto\n"
        "  linserve train claims policies.csv --target n --loss poisson --exposure years\n"
        "  linserve train mpg cars.csv --target mpg --drop name --poly 1,2,3\n"
        "  linserve train spam sms.tsv --columns label,text --target label --ngrams 2\n"
        "  linserve train line points.csv --target y --lambda 0",
        flags_.Groups()};
    std::vector<Flag>& versions =
        std::ranges::find(usage.groups, "Versions", &FlagGroup::title)->flags;
    versions.insert(versions.begin(),
                    {{"NAME", "", "The model's name", Store(*flags_.request.mutable_name())},
                     flags_.file.Argument(/*optional=*/true)});
    usage.groups.insert(usage.groups.end() - 1, log_.Group());
    usage.commonest = {"--target", "--features", "--drop", "--categorical", "--loss",
                       "--lambda", "--weight",   "--like", "--no-promote"};
    return usage;
  }

  void Run(Connection& connection, bool json) override {
    std::optional<v1::ModelInfo> earlier;
    if (!flags_.request.like().empty()) earlier = connection.GetModel(flags_.request.like());
    const v1::ModelInfo* like = earlier ? &*earlier : nullptr;
    flags_.Finish(like);
    const v1::TrainResponse result = TrainOnRows(connection, like);
    for (const v1::Warning& warning : result.model().warnings()) Warn(Advice(warning));
    exit_code = ExitCodeOfStaying(flags_.request.aliases(), result.protected_aliases());
    if (!result.held_aliases().empty()) exit_code = kDeclinedExitCode;
    if (json) return PrintJson(result);
    PrintModelSummary(result.model());
    PrintServed(result.model().name(), result.default_version());
  }

 private:
  v1::TrainResponse TrainOnRows(Connection& connection, const v1::ModelInfo* like) {
    v1::TrainRequest& request = flags_.request;
    const FileFlags& file = flags_.file;
    if (log_.Chosen(file)) {
      *request.mutable_logged() = log_.range;
      return Train(connection, nullptr);
    }
    if (request.update().empty())
      return Train(connection,
                   OpenForTraining(OpenPath(file.path), file.options, like, request).get());
    const v1::ModelInfo model = connection.GetModel(request.update());
    request.set_update(PinnedName(model));
    ModelRows rows(OpenPath(file.path), file.options, {.targets = true, .update = true}, model);
    return Train(connection, &rows.reader());
  }

  // Without a reader, the rows are the log's.
  v1::TrainResponse Train(Connection& connection, TableReader* reader) {
    std::optional<WordVectorReader> vectors;
    if (!flags_.spec.vectors_path.empty()) vectors.emplace(flags_.spec.vectors_path);
    ProgressBar bar;
    Call call(connection);
    const auto stream = connection.models().TrainStream(call.context());
    TrainUploader uploader(call, *stream);
    v1::TrainStreamRequest start;
    *start.mutable_start() = flags_.request;
    uploader.Send(std::move(start));
    if (reader != nullptr) UploadTable(*reader, uploader, bar);
    if (vectors) UploadWordVectors(*vectors, uploader, bar);
    uploader.Close();

    v1::TrainStreamResponse reply;
    v1::TrainResponse result;
    while (stream->Read(&reply)) {
      if (reply.has_progress()) ShowTrainingProgress(reply.progress(), bar);
      if (reply.has_result()) result = reply.result();
    }
    reader != nullptr ? CheckUpload(connection, stream->Finish(), *reader)
                      : connection.Check(stream->Finish());
    return result;
  }

  TrainFlags flags_;
  LoggedFlags log_;
};

}  // namespace

std::unique_ptr<Command> MakeTrainCommand() { return std::make_unique<TrainCommand>(); }

}  // namespace linserve::cli
