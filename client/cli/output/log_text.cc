#include "client/cli/output/log_text.h"

#include <fmt/core.h>

#include <cmath>

#include "client/cli/output/console.h"
#include "client/cli/output/table_writer.h"
#include "files/text/unicode.h"

namespace linserve::cli {

void PrintLogState(const std::string& name, const v1::PredictionLog& log) {
  const v1::LogSettings& settings = log.settings();
  Print(fmt::format("The log of {} is {}, with ids from {}. It keeps {:g} days, within {} bytes.\n",
                    name, log.running() ? "running" : "stopped", Quoted(settings.id_column()),
                    settings.keep_days(), settings.max_bytes()));
  Print(fmt::format("It holds {} rows in {} bytes, and {} have a label. {} rows were dropped.\n",
                    log.rows(), log.bytes(), log.labelled_rows(), log.dropped_rows()));
}

void PrintLogDays(const google::protobuf::RepeatedPtrField<v1::LogDay>& days) {
  if (days.empty()) return;
  Print("\n");
  const auto table = MakeAlignedWriter(
      {"day", "version", "rows", "labelled", "metric", "live error", "validation error"});
  for (const v1::LogDay& day : days) {
    table->Text(day.day());
    table->Number(static_cast<double>(day.version()));
    table->Text(std::to_string(day.rows()));
    table->Text(fmt::format("{:.3g}%", 100.0 * day.labelled_rows() / day.rows()));
    table->Text(day.metric());
    table->Number(day.has_error() ? day.error() : NAN);
    table->Number(day.has_validation_error() ? day.validation_error() : NAN);
  }
  table->Finish();
}

}  // namespace linserve::cli
