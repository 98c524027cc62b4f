#include <deque>
#include <mutex>
#include <random>
#include <set>

#include "client/cli/commands/binding.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/prediction_stream.h"
#include "client/cli/commands/spec_flags.h"
#include "client/cli/connection.h"
#include "client/cli/failure.h"
#include "client/cli/output/advice.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/prediction_table.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

// The cells of --keep, on their way from the thread that reads to the one that prints.
class KeptCells {
 public:
  KeptCells(const TableReader& reader, const std::vector<std::string>& lists) {
    for (const std::string& list : lists) {
      for (const std::string& name : reader.Find(list) ? std::vector{list} : SplitAtCommas(list)) {
        positions_.push_back(reader.Require(name));
        names_.push_back(reader.names()[positions_.back()]);
      }
    }
  }

  const std::vector<std::string>& names() const { return names_; }

  void Push(const Row& row) {
    if (positions_.empty()) return;
    const std::lock_guard lock(mutex_);
    for (const size_t position : positions_) cells_.emplace_back(row.cells[position]);
  }

  void WriteNextRow(TableWriter& table) {
    for (size_t i = 0; i < positions_.size(); ++i) table.Text(Pop());
  }

 private:
  std::string Pop() {
    const std::lock_guard lock(mutex_);
    if (cells_.empty()) Fail("the server answered more rows than were sent");
    std::string cell = std::move(cells_.front());
    cells_.pop_front();
    return cell;
  }

  std::vector<size_t> positions_;
  std::vector<std::string> names_;
  std::mutex mutex_;
  std::deque<std::string> cells_;
};

class PredictCommand : public Command {
 public:
  Usage Describe() override {
    v1::PredictOptions& options = *request_.mutable_options();
    FlagGroup output = {
        "Output",
        {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(model_)},
         file_.Argument(),
         {"--keep", "COL", "Copy this column of the file to the output", Store(keep_)},
         {"--routing-key", "KEY", "Where an alias is split, the same key gets the same version",
          Store(routing_key_)},
         {"--top", "K", "The K best classes, in place of every probability",
          [&](const std::string& text) {
            options.set_top_k(CountValue(text));
            options.set_omit_probabilities(true);
          }},
         {"--scores", "", "Add the raw scores", [&] { options.set_scores(true); }},
         {"--distances", "", "Add the distances from the decision boundaries",
          [&] { options.set_distances(true); }},
         {"--contributions", "", "Add each input column's part of each score",
          [&] { options.set_contributions(true); }},
         {"--reasons", "K", "Add each row's K strongest columns, or words of a text",
          [&](const std::string& text) { options.set_reasons(CountValue(text)); }},
         {"--abstain-below", "P", "Leave the prediction empty where its probability is below P",
          [&](const std::string& text) { options.set_abstain_below(NumberValue(text)); }},
         {"--interval", "LEVEL", "Add prediction intervals, such as 0.95",
          [&](const std::string& text) { options.set_interval_level(NumberValue(text)); }},
         {"--raw", "", "Exact CSV, with no guard against formulas or escapes", Store(raw_)}}};
    const auto decision = [&]() -> v1::Decision& { return *options.mutable_decision(); };
    return {"predict",
            "Predict each row of a file",
            "  linserve predict penguins new.csv\n"
            "  linserve predict churn@2 customers.csv --keep customerID > scores.csv\n"
            "  zcat big.csv.gz | linserve predict intent - --top 3",
            {output, {"Decision", DecisionFlags(decision)}, file_.Group()}};
  }

  void Run(Connection& connection, bool json) override {
    const v1::ModelInfo model = connection.GetModel(model_, routing_key_);
    request_.set_model(PinnedName(model));
    if (file_.options.empty_rows == EmptyRows::kSkip) file_.options.empty_rows = EmptyRows::kWarn;
    TableReader reader(ModelReadOptions(file_, model));
    KeptCells kept(reader, keep_);
    reader.Start(ModelColumns(reader, file_, model, false));

    std::unique_ptr<TableWriter> table;
    StreamPredictions(
        connection, request_, [&] { return reader.Next([&](const Row& row) { kept.Push(row); }); },
        [&](const v1::PredictResponse& reply) {
          WarnOnce(reply);
          for (size_t row = 0; row < reply.row_count(); ++row) {
            if (table == nullptr) table = OpenTable(reply, kept, json);
            kept.WriteNextRow(*table);
            WritePrediction(reply, row, *table);
          }
        });
    table->Finish();
    if (json) Print("}\n");
    for (const std::string& warning : reader.TakeWarnings()) Warn(warning);
  }

 private:
  // Each chunk repeats the warnings of those before it.
  void WarnOnce(const v1::PredictResponse& reply) {
    for (const v1::Warning& warning : reply.warnings()) {
      std::vector<std::string> columns(warning.columns().begin(), warning.columns().end());
      if (warned_.emplace(warning.reason(), std::move(columns)).second) Warn(Advice(warning));
    }
  }

  std::unique_ptr<TableWriter> OpenTable(const v1::PredictResponse& reply, const KeptCells& kept,
                                         bool json) const {
    std::vector<std::string> header = PredictionHeader(reply);
    // A kept column gives way where its name is taken, so that each name has one meaning.
    std::set<std::string> taken(header.begin(), header.end());
    std::vector<std::string> names = kept.names();
    for (std::string& name : names) {
      while (!taken.insert(name).second) name.insert(0, "input_");
    }
    header.insert(header.begin(), names.begin(), names.end());
    if (!json) return MakeTableWriter(header, raw_);
    Print(fmt::format(R"({{"name": {}, "version": "{}", "predictions": )", JsonString(reply.name()),
                      reply.version()));
    return MakeJsonWriter(header);
  }

  std::string model_;
  FileFlags file_;
  std::vector<std::string> keep_;
  bool raw_ = false;
  v1::PredictRequest request_;
  std::string routing_key_ = std::to_string(std::random_device()());
  std::set<std::pair<int, std::vector<std::string>>> warned_;
};

}  // namespace

std::unique_ptr<Command> MakePredictCommand() { return std::make_unique<PredictCommand>(); }

}  // namespace linserve::cli
