#include <deque>
#include <mutex>
#include <random>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/prediction_stream.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/table_writer.h"
#include "files/bind/model_rows.h"
#include "files/flags/advice.h"
#include "files/flags/call_flags.h"
#include "files/text/failure.h"
#include "files/write/prediction_table.h"

namespace linserve::cli {
namespace {

// The cells of --keep, on their way from the thread that reads to the one that prints.
class KeptCells {
 public:
  void Push(std::vector<std::string> cells) {
    const std::lock_guard lock(mutex_);
    std::ranges::move(cells, std::back_inserter(cells_));
  }

  void MoveInto(v1::PredictResponse& reply) {
    const std::lock_guard lock(mutex_);
    for (size_t left = size_t{reply.row_count()} * reply.kept_columns_size(); left > 0; --left) {
      if (cells_.empty()) Fail("the server answered more rows than were sent");
      reply.add_kept(std::move(cells_.front()));
      cells_.pop_front();
    }
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> cells_;
};

class PredictCommand : public Command {
 public:
  Usage Describe() override {
    std::vector<FlagGroup> groups = flags_.Groups();
    std::vector<Flag>& first = groups.front().flags;
    first.insert(first.begin(), {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(model_)},
                                 flags_.file.Argument()});
    return {"predict", "Predict each row of a file",
            "  linserve predict penguins new.csv\n"
            "  linserve predict churn@2 customers.csv --keep customerID > scores.csv\n"
            "  zcat big.csv.gz | linserve predict intent - --top 3",
            groups};
  }

  void Run(Connection& connection, bool json) override {
    std::string key = flags_.request.routing_key();
    if (key.empty()) key = std::to_string(std::random_device()());
    const v1::ModelInfo model = connection.GetModel(model_, key);
    flags_.request.set_model(PinnedName(model));
    ModelRows rows(OpenPath(flags_.file.path), flags_.file.options,
                   {.predictions = true,
                    .intervals = flags_.request.options().has_interval_level(),
                    .also_wanted = model.also_wanted()},
                   model);

    KeptCells kept;
    WarningFilter warnings;
    std::unique_ptr<TableWriter> table;
    const auto next = [&] {
      std::optional<Chunk> chunk = rows.reader().Next();
      if (chunk) kept.Push(std::move(chunk->kept));
      return chunk;
    };
    StreamPredictions(connection, flags_.request, next, [&](v1::PredictResponse& reply) {
      for (const v1::Warning& warning : reply.warnings()) {
        if (warnings.IsNew(warning)) Warn(Advice(warning));
      }
      reply.mutable_kept_columns()->Add(rows.kept_names().begin(), rows.kept_names().end());
      kept.MoveInto(reply);
      for (size_t row = 0; row < reply.row_count(); ++row) {
        if (table == nullptr) table = OpenTable(reply, json);
        WritePrediction(reply, row, *table);
      }
    });
    table->Finish();
    if (json) Print("}\n");
    for (const Fault& warning : rows.reader().warnings()) Warn(Advice(warning));
  }

 private:
  std::unique_ptr<TableWriter> OpenTable(const v1::PredictResponse& reply, bool json) const {
    if (!json) return MakeTableWriter(PredictionHeader(reply), flags_.raw);
    Print(fmt::format(R"({{"name": {}, "version": "{}", "predictions": )", JsonString(reply.name()),
                      reply.version()));
    return MakeJsonWriter(PredictionHeader(reply));
  }

  std::string model_;
  PredictFlags flags_;
};

}  // namespace

std::unique_ptr<Command> MakePredictCommand() { return std::make_unique<PredictCommand>(); }

}  // namespace linserve::cli
