#include <absl/strings/str_split.h>

#include <cmath>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/statistics_tables.h"
#include "client/cli/connection.h"
#include "client/cli/output/console.h"
#include "client/cli/output/json.h"
#include "client/cli/output/model_text.h"
#include "client/cli/output/table_writer.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

void WriteCoefficient(const v1::Coefficient& coefficient, bool with_tests, TableWriter& table) {
  const v1::Inference& inference = coefficient.inference();
  const auto write = [&](double value) { table.Number(coefficient.has_inference() ? value : NAN); };
  table.Text(coefficient.output());
  table.Text(coefficient.feature());
  table.Number(coefficient.value());
  write(inference.std_error());
  if (!with_tests) return;
  write(inference.p_value());
  write(inference.lower());
  write(inference.upper());
  write(inference.estimate());
  table.Text(inference.reference());
}

v1::PointScale ScaleValue(const std::string& text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  if (parts.size() != 3) Fail("{} is not POINTS:ODDS:DOUBLING, such as 600:50:20", Quoted(text));
  v1::PointScale scale;
  scale.set_points(NumberValue(parts[0]));
  scale.set_odds(NumberValue(parts[1]));
  scale.set_doubling(NumberValue(parts[2]));
  return scale;
}

class ShowCommand : public Command {
 public:
  Usage Describe() override {
    return {
        "show",
        "Describe a model, list its tables, or write its dossier",
        "  linserve show penguins\n"
        "  linserve show mpg@2 --coefficients --interval 0.95 > coefficients.csv",
        {{"Output",
          {{"MODEL", "", "NAME, NAME@3 or NAME@alias", Store(model_)},
           {"--coefficients", "", "List the coefficients, in the columns' own units",
            Store(coefficients_)},
           {"--effects", "", "List each term's table, in the columns' own units", Store(effects_)},
           {"--inference", "", "List estimates with their errors, tests and intervals",
            Store(inference_)},
           {"--ratios", "", "The same, with odds or rate ratios", Store(ratios_)},
           {"--rating-table", "", "List the base and every term as relativities, with exposures",
            Store(rating_table_)},
           {"--points", "POINTS:ODDS:DOUBLING",
            "List a two-class model as a scorecard, such as with 600:50:20",
            [this](const std::string& text) { scale_ = ScaleValue(text); }},
           {"--report", "FILE.html", "Also write the model's dossier, which needs no network",
            Store(report_)},
           {"--path", "", "List a lasso's coefficients at each lambda", Store(path_)},
           {"--interval", "LEVEL",
            "The level of confidence intervals. Alone, it lists coefficients with them.",
            [this](const std::string& text) { request_.set_confidence_level(NumberValue(text)); }},
           {"--raw", "", "Exact CSV, with no guard against formulas or escapes", Store(raw_)}}}}};
  }

  void Run(Connection& connection, bool json) override {
    if (coefficients_ + (inference_ || ratios_) + rating_table_ + path_ + effects_ +
            scale_.has_value() >
        1)
      Fail("show lists one table at a time");
    const v1::ModelInfo model = connection.GetModel(model_);
    if (!report_.empty()) WriteDossier(connection, model, report_);
    TableOptions options{.raw = raw_, .json = json};
    if (request_.has_confidence_level()) options.confidence_level = request_.confidence_level();
    if (inference_ || ratios_) return ShowInference(connection, model, options, ratios_);
    if (rating_table_) return ShowRatingTable(connection, model, options);
    if (scale_) return ShowScorecard(connection, model, options, *scale_);
    if (effects_) return ShowEffects(connection, model, options);
    if (path_) return ShowPath(connection, model, options);
    if (!coefficients_ && !options.confidence_level)
      return json ? PrintJson(model) : PrintModelDetails(model);
    request_.set_model(PinnedName(model));
    if (json) {
      v1::ListCoefficientsResponse all;
      ForEachPage(connection, [&](const auto& page) { all.MergeFrom(page); });
      all.clear_next_page_token();
      PrintJson(all);
    } else {
      PrintTable(connection, model);
    }
    FlushOutput();
    if (const std::string note = InferenceNote(model); !note.empty()) Note(note);
    if (has_contrasts_ || (!model.summary().has_no_inference() &&
                           model.spec().loss().multiclass() == v1::MULTICLASS_SOFTMAX)) {
      Note(
          "standard errors belong to contrasts with a reference level or class; --inference lists "
          "each beside its own estimate");
    }
  }

 private:
  void ForEachPage(Connection& connection,
                   const std::function<void(const v1::ListCoefficientsResponse&)>& use) {
    do {
      v1::ListCoefficientsResponse page;
      connection.Check(
          connection.models().ListCoefficients(Call(connection).context(), request_, &page));
      use(page);
      request_.set_page_token(page.next_page_token());
    } while (!request_.page_token().empty());
  }

  void PrintTable(Connection& connection, const v1::ModelInfo& model) {
    const bool with_tests = request_.has_confidence_level() ||
                            (OutputIsTerminal() && !raw_ && !model.summary().has_no_inference());
    std::vector<std::string> header = {"output", "feature", "coefficient", "std_error"};
    if (with_tests)
      header.insert(header.end(), {"p_value", "lower", "upper", "estimate", "reference"});
    std::unique_ptr<TableWriter> table;
    ForEachPage(connection, [&](const v1::ListCoefficientsResponse& page) {
      if (table == nullptr) table = MakeTableWriter(header, raw_);
      for (const auto& coefficient : page.coefficients()) {
        WriteCoefficient(coefficient, with_tests, *table);
        has_contrasts_ = has_contrasts_ || !coefficient.inference().reference().empty();
      }
    });
    table->Finish();
  }

  std::string model_;
  std::string report_;
  std::optional<v1::PointScale> scale_;
  bool coefficients_ = false;
  bool effects_ = false;
  bool inference_ = false;
  bool ratios_ = false;
  bool rating_table_ = false;
  bool path_ = false;
  bool has_contrasts_ = false;
  bool raw_ = false;
  v1::ListCoefficientsRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakeShowCommand() { return std::make_unique<ShowCommand>(); }

}  // namespace linserve::cli
