#include "files/read/column_encoder.h"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/data/spelling.h"
#include "core/data/time_text.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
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
  void RefuseCode(int64_t line, std::string_view cell) {
    if (cell.find_first_not_of("0123456789") != cell.npos || IsMissing(cell) || has_fault()) return;
    Refuse(Flaw("{} has a leading zero, unlike the numbers before it", Cite(line, cell))
               .Try("say that the column holds codes", "inputs.columns", "COLUMN_TYPE_CATEGORY")
               .Try("quantities", "inputs.columns", "COLUMN_TYPE_NUMBER"));
  }

  double ReadAnyCell(int64_t line, std::string_view cell) {
    const std::optional<double> number = ParseNumber(cell, plan_.style);
    if (IsMissing(cell) || (number && context_.markers.Match(*number))) return NAN;
    if (number && !std::isinf(*number)) return *number;
    if (const auto truth = ParseBoolean(cell); truth && plan_.request.want == Want::kNumbers) {
      return *truth ? 1 : 0;
    }
    if (number) {
      Refuse(line, cell, "a finite number");
    } else if (!ParseNumber(cell, {.thousands = true}) &&
               !ParseNumber(cell, {.decimal_comma = true, .thousands = true})) {
      Refuse(line, cell, "a number");
    } else if (!has_fault()) {
      Refuse(
          Flaw("{} is not spelled like the column's other numbers", Cite(line, cell))
              .Try("correct it")
              .Try("say whether fractions follow a point or a comma", FileOption("decimal_mark")));
    }
    return NAN;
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
    std::optional<Timestamp> time = ParseTime(cell, plan_.date_order, plan_.years_from);
    if (!time && plan_.request.want == Want::kTimestamps) {
      if (const auto micros = ParseSerialDay(cell)) time = Timestamp{.micros = *micros};
    }
    if (!time) {
      RefuseDate(line, cell);
      return sizeof(int64_t);
    }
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
    if (taken.zoning == Zoning::kUnspecified ||
        std::ranges::all_of(taken.offset_minutes, lacks_zone)) {
      taken.offset_minutes.clear();
    }
    return taken;
  }

  void Finish() override {
    constexpr int kYearsAhead = 10;  // due dates and expiries lie within this
    const auto today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
    const int this_year = static_cast<int>(std::chrono::year_month_day(today).year());
    if (plan_.years_from != 0 || latest_guess_ <= this_year + kYearsAhead) return;
    context_.warnings.push_back(
        Flaw("{} is read as a date in {}", Cite(latest_.line, latest_.cell), latest_guess_)
            .In(plan_.request.name)
            .Try("say so if these dates are in the past", FileOption("years_from"),
                 std::to_string(this_year - 99)));
  }

 private:
  void RefuseDate(int64_t line, std::string_view cell) {
    for (const DateOrder order : {DateOrder::kDmy, DateOrder::kMdy, DateOrder::kYmd}) {
      if (!ParseTime(cell, order)) continue;
      if (has_fault()) return;
      return Refuse(Flaw("{} is not in the order of the column's other dates", Cite(line, cell))
                        .Try("correct it")
                        .Try("say whether they are dmy, mdy or ymd", FileOption("date_order")));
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
    if (plan_.kind == CellKind::kEmpty && !IsMissing(cell) && !has_fault()) {
      Refuse(Flaw("{} is the first value in a column with no name", Cite(line, cell))
                 .Try("name the column")
                 .Try("leave it out", "inputs.drop"));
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
  return context_.input.Cite(line, plan_.request.name, cell);
}

void ColumnEncoder::Refuse(Fault fault) {
  context_.refused = true;
  if (!fault_) fault_ = std::move(fault).In(plan_.request.name);
}

void ColumnEncoder::Refuse(int64_t line, std::string_view cell, std::string_view expected) {
  context_.refused = true;
  if (odd_cells_.empty()) expected_ = expected;
  if (std::ranges::count(odd_cells_, cell, &Witness::cell) > 0) {
    odd_cell_repeats_ = true;
  } else if (odd_cells_.size() < kMostOddCells) {
    odd_cells_.emplace_back().Note(line, cell);
  }
}

std::vector<Fault> ColumnEncoder::Faults(std::set<std::string>& named) const {
  constexpr size_t kLongestMarker = 40;
  std::vector<Fault> faults;
  if (fault_) faults.push_back(*fault_);
  const size_t named_before = named.size();
  for (const Witness& odd : odd_cells_) named.insert(odd.cell);
  if (named.size() == named_before) return faults;

  const ColumnRequest& request = plan_.request;
  Fault fault = Flaw("{} is not {}{}", Cite(odd_cells_[0].line, odd_cells_[0].cell), expected_,
                     request.from_model ? ", which the model needs" : "");
  nlohmann::json markers = nlohmann::json::array();
  std::set<int64_t> lines;
  for (const Witness& odd : odd_cells_) {
    if (!lines.empty())
      fault.cause += fmt::format(", nor is {} in line {}", Quoted(odd.cell), odd.line);
    if (odd.cell.size() <= kLongestMarker) markers.push_back(odd.cell);
    lines.insert(odd.line);
  }
  fault.columns = {request.name};
  fault.remedies.push_back({"say so if that means missing", "inputs.missing_markers",
                            markers.empty() ? "" : markers.dump()});
  if (request.want == Want::kAny || request.want == Want::kLabels ||
      request.want == Want::kClasses) {
    fault.remedies.push_back(
        {"declare a column of categories", "inputs.columns", "COLUMN_TYPE_CATEGORY"});
  }
  if (!odd_cell_repeats_ && odd_cells_.size() < kMostOddCells) {
    fault.remedies.push_back({"leave out lines of units or totals", FileOption("ignore_lines"),
                              fmt::to_string(fmt::join(lines, ","))});
  }
  faults.push_back(std::move(fault));
  return faults;
}

}  // namespace linserve::files
