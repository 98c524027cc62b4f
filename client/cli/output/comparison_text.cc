#include "client/cli/output/comparison_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/cli/output/console.h"
#include "client/cli/output/table_writer.h"

namespace linserve::cli {
namespace {

void PrintSpecChanges(const v1::CompareResponse& response) {
  if (response.spec_changes().empty()) return;
  Print("\n");
  const v1::Comparison& test = response.comparison();
  const auto table = MakeAlignedWriter({"spec", test.model(), test.candidate()});
  for (const v1::SpecChange& change : response.spec_changes()) {
    table->Text(change.field());
    table->Text(change.before());
    table->Text(change.after());
  }
  table->Finish();
}

void PrintEffectChanges(const v1::CompareResponse& response) {
  constexpr int kShownEffects = 10;
  if (response.effect_changes().empty()) return;
  Print("\n");
  const v1::Comparison& test = response.comparison();
  const auto table = MakeAlignedWriter({"effect of", test.model(), test.candidate(), "change"});
  for (int i = 0; i < std::min(kShownEffects, response.effect_changes_size()); ++i) {
    const v1::EffectChange& effect = response.effect_changes(i);
    table->Text(effect.term());
    table->Number(effect.has_before() ? effect.before() : NAN);
    table->Number(effect.has_after() ? effect.after() : NAN);
    table->Number(effect.has_change() ? effect.change() : NAN);
  }
  table->Finish();
  if (response.effect_changes_size() > kShownEffects) Print("--json lists more columns.\n");
}

}  // namespace

std::string VerdictName(v1::Verdict verdict) {
  if (verdict == v1::VERDICT_BETTER) return "better";
  if (verdict == v1::VERDICT_WORSE) return "worse";
  if (verdict == v1::VERDICT_INCONCLUSIVE) return "inconclusive";
  return verdict == v1::VERDICT_TIE ? "tie" : "";
}

void PrintComparison(const v1::CompareResponse& response) {
  const v1::Comparison& test = response.comparison();
  if (test.model().empty()) {
    return Print(fmt::format("{} has {} {} on {} rows, and no version to beat.\n", test.candidate(),
                             test.metric(), Figure(test.candidate_error()), test.rows()));
  }
  Print(fmt::format("{} against {} on {} rows\n\n", test.candidate(), test.model(), test.rows()));
  const auto table =
      MakeAlignedWriter({"metric", test.model(), test.candidate(), "difference", "95% from", "to"});
  table->Text(test.metric());
  for (const double figure :
       {test.model_error(), test.candidate_error(), test.difference(), test.lower(), test.upper()})
    table->Number(figure);
  table->Finish();
  const std::string verdict = VerdictName(test.verdict());
  const std::string meaning =
      test.verdict() == v1::VERDICT_INCONCLUSIVE ? test.doubt()
      : test.verdict() == v1::VERDICT_TIE
          ? fmt::format("{} is about as good as {}", test.candidate(), test.model())
          : fmt::format("{} is {} than {}", test.candidate(), verdict, test.model());
  Print(fmt::format("\nverdict: {} ({})\n", verdict, meaning));
  PrintSpecChanges(response);
  PrintEffectChanges(response);
}

}  // namespace linserve::cli
