#include "client/cli/read/column_encoder.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>

#include "client/cli/failure.h"
#include "client/cli/read/column_tally.h"
#include "client/cli/read/date.h"
#include "client/cli/text/names.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

class NumberEncoder : public ColumnEncoder {
 public:
  using ColumnEncoder::ColumnEncoder;

  size_t Add(int64_t line, std::string_view cell) override {
    if (plan_.may_be_codes && cell.size() > 1 && cell.front() == '0') RefuseCode(line, cell);
    // Nearly every cell is a plain number, and this loop sets the speed of an upload.
    double number = 0;
    const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
    const bool plain =
        error == std::errc() && end == cell.data() + cell.size() && std::isfinite(number);
    column_.numbers.push_back(plain && takes_plain_numbers_ ? number : ReadAnyCell(line, cell));
    return sizeof(double);
  }

 private:
  void RefuseCode(int64_t line, std::string_view cell) const {
    if (cell.find_first_not_of("0123456789") != std::string_view::npos || IsMissing(cell)) return;
    Fail(
        "{0} has a leading zero, unlike the numbers before it. Pass --categorical {1} for codes, "
        "or --number {1} for quantities.",
        Cite(line, cell), ShellWord(plan_.request.name));
  }

  double ReadAnyCell(int64_t line, std::string_view cell) const {
    const std::optional<double> number = ParseNumber(cell, plan_.style);
    if (IsMissing(cell) || (number && context_.markers.Match(*number))) return NAN;
    if (number && std::isinf(*number)) Refuse(line, cell, "a finite number");
    if (number) return *number;
    if (plan_.request.want == Want::kNumbers) {
      if (const std::string word = Folded(cell); word == "true" || word == "false") {
        return word == "true" ? 1 : 0;
      }
    }
    for (const bool comma : {plan_.style.decimal_comma, !plan_.style.decimal_comma}) {
      if (!ParseNumber(cell, {.decimal_comma = comma, .thousands = true})) continue;
      Fail(
          "{} is not spelled like the column's other numbers. Correct it, or pass --decimal-mark "
          "point or --decimal-mark comma.",
          Cite(line, cell));
    }
    Refuse(line, cell, "a number");
  }

  const bool takes_plain_numbers_ = context_.markers.empty() && !plan_.style.decimal_comma;
};

class TimestampEncoder : public ColumnEncoder {
 public:
  using ColumnEncoder::ColumnEncoder;

  size_t Add(int64_t line, std::string_view cell) override {
    if (IsMissing(cell)) {
      column_.missing_rows.push_back(column_.micros.size());
      column_.micros.push_back(0);
      column_.offset_minutes.push_back(kNoOffset);
      return sizeof(int64_t);
    }
    const std::optional<Timestamp> time = ParseTimestamp(cell, plan_.date_order, plan_.years_from);
    if (!time) RefuseDate(line, cell);
    column_.micros.push_back(time->micros);
    column_.offset_minutes.push_back(time->offset_minutes.value_or(kNoOffset));
    if (!time->offset_minutes) {
      column_.zoning = std::max(column_.zoning, Zoning::kNone);
    } else if (*time->offset_minutes != 0) {
      column_.zoning = Zoning::kOffset;
    }
    if (time->guessed_year > latest_guess_) {
      latest_guess_ = time->guessed_year;
      latest_ = {line, std::string(cell)};
    }
    return sizeof(int64_t) + (time->offset_minutes ? sizeof(int16_t) : 0);
  }

  ChunkColumn Take() override {
    ChunkColumn taken = ColumnEncoder::Take();
    // Where every time is in UTC, or none has a zone, `zoning` says all.
    const auto lacks_zone = [](int32_t offset) { return offset == kNoOffset; };
    if (taken.zoning == Zoning::kUnknown || std::ranges::all_of(taken.offset_minutes, lacks_zone)) {
      taken.offset_minutes.clear();
    }
    return taken;
  }

  void Finish() override {
    constexpr int kYearsAhead = 10;  // due dates and expiries lie within this
    const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
    const int this_year = static_cast<int>(std::chrono::year_month_day(today).year());
    if (plan_.years_from != 0 || latest_guess_ <= this_year + kYearsAhead) return;
    context_.warnings.push_back(fmt::format(
        "{} is read as a date in {}. If these dates are in the past, pass --years-from {}.",
        Cite(latest_.line, latest_.cell), latest_guess_, this_year - 99));
  }

 private:
  [[noreturn]] void RefuseDate(int64_t line, std::string_view cell) const {
    for (const DateOrder order : {DateOrder::kDmy, DateOrder::kMdy, DateOrder::kYmd}) {
      if (!ParseTimestamp(cell, order)) continue;
      Fail(
          "{} is not in the order of the column's other dates. Correct it, or pass --date-order "
          "dmy, mdy or ymd.",
          Cite(line, cell));
    }
    Refuse(line, cell, "a date");
  }

  Witness latest_;  // of the dates whose year has two digits
  int latest_guess_ = 0;
};

// Sends a missing cell for every row.
class BlankEncoder : public ColumnEncoder {
 public:
  using ColumnEncoder::ColumnEncoder;

  size_t Add(int64_t line, std::string_view cell) override {
    if (plan_.kind == CellKind::kEmpty && !IsMissing(cell)) {
      Fail("{} is the first value in a column with no name. Name the column, or pass --drop {}.",
           Cite(line, cell), ShellWord(plan_.request.name));
    }
    column_.codes.push_back(-1);
    return 1;
  }
};

}  // namespace

std::unique_ptr<ColumnEncoder> ColumnEncoder::Make(const ColumnPlan& plan,
                                                   EncoderContext& context) {
  switch (plan.kind) {
    case CellKind::kNumber:
      return std::make_unique<NumberEncoder>(plan, context);
    case CellKind::kTimestamp:
      return std::make_unique<TimestampEncoder>(plan, context);
    case CellKind::kString:
      return MakeStringEncoder(plan, context);
    case CellKind::kDenseVector:
    case CellKind::kSparseVector:
      return MakeVectorEncoder(plan, context);
    default:
      return std::make_unique<BlankEncoder>(plan, context);
  }
}

ColumnEncoder::ColumnEncoder(const ColumnPlan& plan, EncoderContext& context)
    : plan_(plan), context_(context) {}

ChunkColumn ColumnEncoder::Take() {
  ChunkColumn taken = std::exchange(column_, {});
  taken.name = plan_.request.name;
  taken.kind = plan_.kind;
  column_.numbers.reserve(taken.numbers.size());
  column_.codes.reserve(taken.codes.size());
  return taken;
}

bool ColumnEncoder::IsMissing(std::string_view cell) const {
  return context_.markers.Match(cell) ||
         (!plan_.request.keep_usual_missing && IsUsualMissing(cell));
}

std::string ColumnEncoder::Cite(int64_t line, std::string_view cell) const {
  return fmt::format("{}, column {}: {}", context_.input.Where(line), Quoted(plan_.request.name),
                     Quoted(cell));
}

void ColumnEncoder::Refuse(int64_t line, std::string_view cell, std::string_view expected) const {
  const ColumnRequest& request = plan_.request;
  const bool can_retype =
      request.want == Want::kAny || request.want == Want::kLabels || request.want == Want::kClasses;
  constexpr size_t kLongestMarker = 40;
  Fail(
      "{} is not {}{}.\n    If it means 'missing', pass --missing {}.{}\n    If the line holds "
      "units or totals, pass --ignore-lines {}.",
      Cite(line, cell), expected, request.from_model ? ", which the model needs" : "",
      cell.size() <= kLongestMarker ? ShellWord(cell) : "VALUE",
      can_retype ? fmt::format("\n    If the column holds categories, pass --categorical {}.",
                               ShellWord(request.name))
                 : "",
      line);
}

}  // namespace linserve::cli
