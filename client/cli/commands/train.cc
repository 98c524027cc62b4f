#include <functional>
#include <map>
#include <optional>
#include <variant>

#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/binding.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/spec_flags.h"
#include "client/cli/commands/uploader.h"
#include "client/cli/failure.h"
#include "client/cli/output/advice.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "client/cli/read/word_vector_reader.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

using TrainUploader = Uploader<v1::TrainStreamRequest>;

void UploadRows(TableReader& reader, TrainUploader& uploader, ProgressBar& bar) {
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

class TrainCommand : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        "train", "Fit a model to a file and store it as a new version",
        "  linserve train penguins penguins.csv --target species\n"
        "  linserve train churn customers.csv --target churn --features auto\n"
        "  linserve train claims policies.csv --target n --loss poisson --exposure years\n"
        "  linserve train mpg cars.csv --target mpg --drop name --poly 1,2,3\n"
        "  linserve train spam sms.tsv --columns label,text --target label --ngrams 2\n"
        "  linserve train line points.csv --target y --lambda 0",
        spec_.Groups()};
    for (FlagGroup& group : usage.groups) {
      for (Flag& flag : group.flags) Record(flag);
    }
    usage.groups.push_back(VersionGroup());
    usage.groups.push_back(file_.Group());
    usage.commonest = {"--target", "--features", "--drop", "--categorical", "--loss",
                       "--lambda", "--weight",   "--like", "--no-promote"};
    return usage;
  }

  void Run(Connection& connection, bool json) override {
    if (!request_.like().empty()) StartFrom(connection.GetModel(request_.like()));
    TableReader reader(TrainingReadOptions(file_, spec_.spec));
    *request_.mutable_spec() = spec_.spec;
    BindForTraining(reader, file_, spec_.formulas, request_);
    const auto named = request_.aliases();
    const v1::TrainResponse result = Train(connection, reader);
    for (const v1::Warning& warning : result.model().warnings()) Warn(Advice(warning));
    exit_code = ExitCodeOfStaying(named, result.protected_aliases());
    if (!result.held_aliases().empty()) exit_code = kDeclinedExitCode;
    if (json) return PrintJson(result);
    PrintModelSummary(result.model());
    const std::string& name = result.model().name();
    Print(result.default_version() == 0 ? fmt::format("The bare name {} serves no version.\n", name)
                                        : fmt::format("The bare name {} serves version {}.\n", name,
                                                      result.default_version()));
  }

 private:
  // The spec of --like comes from the server, after the flags were applied. So they are kept, to be
  // applied to it again.
  void Record(Flag& flag) {
    const auto record = [this, name = flag.name](auto& handler) {
      handler = [this, name, apply = handler](const auto&... values) {
        apply(values...);
        given_flags_.emplace_back(name, std::bind_front(apply, values...));
      };
    };
    std::visit(record, flag.handler);
  }

  void StartFrom(const v1::ModelInfo& model) {
    request_.set_like(PinnedName(model));
    if (!model.has_given_spec()) {
      Fail(
          "{} does not record the options that it was trained with, because an earlier release or "
          "another library fitted it. Train once with the options themselves.",
          request_.like());
    }
    request_.set_whole_spec(true);
    spec_.spec = model.given_spec();
    for (const auto& [name, apply] : given_flags_) {
      if (name == "--spec") Fail("--like and --spec each give a whole spec; pass only one");
      apply();
    }
    RecallFileFlags(model, file_);
  }

  FlagGroup VersionGroup() {
    using Texts = const std::vector<std::string>&;
    return {"Versions",
            {{"NAME", "", "The model's name", Store(*request_.mutable_name())},
             file_.Argument(),
             {"--like", "MODEL", "Repeat the options that this version was given; others override",
              Store(*request_.mutable_like())},
             {"--no-promote", "", "Leave the bare name on the version that it serves now",
              [this] { request_.set_no_promote(true); }},
             {"--alias", "NAME", "Point this alias at the new version",
              [this](Texts names) { request_.mutable_aliases()->Add(names.begin(), names.end()); }},
             ReasonFlag(request_),
             {"--tag", "KEY=VALUE", "A note to store with the version",
              [this](Texts tags) {
                for (const std::string& tag : tags) AddTag(tag);
              }},
             {"--request-id", "ID", "Makes a retry return the version that it first made",
              Store(*request_.mutable_request_id())}}};
  }

  void AddTag(const std::string& tag) {
    const size_t equals = tag.find('=');
    if (equals == std::string::npos) Fail("{} is not KEY=VALUE", Quoted(tag));
    (*request_.mutable_tags())[tag.substr(0, equals)] = tag.substr(equals + 1);
  }

  v1::TrainResponse Train(Connection& connection, TableReader& reader) {
    std::optional<WordVectorReader> vectors;
    if (!spec_.vectors_path.empty()) vectors.emplace(spec_.vectors_path);
    ProgressBar bar;
    Call call(connection);
    const auto stream = connection.models().TrainStream(call.context());
    TrainUploader uploader(call, *stream);
    v1::TrainStreamRequest start;
    *start.mutable_start() = request_;
    uploader.Send(std::move(start));
    UploadRows(reader, uploader, bar);
    if (vectors) UploadWordVectors(*vectors, uploader, bar);
    uploader.Close();
    for (const std::string& warning : reader.TakeWarnings()) Warn(warning);

    v1::TrainStreamResponse reply;
    v1::TrainResponse result;
    while (stream->Read(&reply)) {
      if (reply.has_progress()) ShowTrainingProgress(reply.progress(), bar);
      if (reply.has_result()) result = reply.result();
    }
    connection.Check(stream->Finish(), "", [&](int64_t row) { return reader.WhereIsRow(row); });
    return result;
  }

  SpecFlags spec_;
  std::vector<std::pair<std::string, std::function<void()>>> given_flags_;
  FileFlags file_;
  v1::TrainRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeTrainCommand() { return std::make_unique<TrainCommand>(); }

}  // namespace linserve::cli
