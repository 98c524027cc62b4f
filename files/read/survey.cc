#include "files/read/survey.h"

#include <algorithm>
#include <numeric>

#include "core/data/spelling.h"
#include "files/read/column_tally.h"
#include "files/read/missing.h"
#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

constexpr const char* kWordsOfDates[] = {"date", "datum", "fecha", "day", "month", "time", "日"};

class Surveyor {
 public:
  Surveyor(Input& input, Rows& rows, const ReadOptions& options,
           std::vector<ColumnRequest> requests)
      : input_(input),
        rows_(rows),
        options_(options),
        markers_(options.missing_markers),
        requests_(std::move(requests)),
        tallies_(requests_.size()) {}

  TablePlan Run() {
    ReadAhead();
    TablePlan plan{.decimal_mark = SettleDecimalMark(), .date_order = SharedDateOrder()};
    for (size_t i = 0; i < requests_.size(); ++i) {
      ColumnPlan column{
          .request = requests_[i], .kind = KindOf(i), .years_from = options_.years_from};
      try {
        if (column.kind == CellKind::kNumber) column.style = SettleStyle(i, plan.decimal_mark);
        if (column.kind == CellKind::kTimestamp)
          column.date_order = SettleOrder(i, plan.date_order);
      } catch (const Failure& failure) {
        plan.faults.push_back(failure.faults.front());
        column.kind = CellKind::kSkipped;
      }
      if (KeepsMissingApart(i)) column.request.keep_usual_missing = true;
      if (column.request.width == 0) column.request.width = tallies_[i].vector_width;
      column.may_be_codes = column.request.inferred && column.request.want == Want::kAny &&
                            !tallies_[i].decimal_point && !tallies_[i].decimal_comma;
      column.codes = column.kind == CellKind::kString && HoldsCodes(i);
      if (column.codes && tallies_[i].leading_zero && column.request.want != Want::kLevels &&
          column.request.want != Want::kClasses) {
        plan.warnings.push_back(
            Flaw("{} has a leading zero, so the column is read as categories",
                 Cite(i, tallies_[i].leading_zero))
                .In(column.request.name)
                .Try("say so if it holds quantities", "inputs.columns", "COLUMN_TYPE_NUMBER"));
      }
      if (column.kind == CellKind::kNumber && SeemsSerialDays(i)) {
        plan.warnings.push_back(
            Flaw("{}: column {} is read as numbers, but may hold a spreadsheet's dates",
                 input_.name(), Quoted(column.request.name))
                .In(column.request.name)
                .Try("say so if it does", "inputs.columns", "COLUMN_TYPE_TIMESTAMP"));
      }
      plan.columns.push_back(std::move(column));
    }
    return plan;
  }

 private:
  void ReadAhead() {
    std::vector<size_t> open(requests_.size());
    std::iota(open.begin(), open.end(), 0);
    std::erase_if(open, [&](size_t i) { return !NeedsTally(i); });
    for (size_t bytes = 0; !open.empty() && input_.can_read_ahead();) {
      const std::optional<Row> row = rows_.Next();
      if (!row) return;
      for (const size_t i : open) Count(i, *row);
      if ((bytes += std::max(row->bytes, row->cells.size())) < options_.block_bytes) continue;
      bytes = 0;
      input_.BeginStep();
      const bool mark_open = IsDecimalMarkOpen();
      std::erase_if(open, [&](size_t i) { return !IsOpen(i, mark_open); });
    }
  }

  void Count(size_t i, const Row& row) {
    const std::string_view cell = row.cells[requests_[i].position];
    const Want want = requests_[i].want;
    if (cell.empty() || (!requests_[i].keep_usual_missing && IsUsualMissing(cell))) {
      if (want == Want::kLevels && (cell.empty() || !markers_.Match(cell))) {
        tallies_[i].AddMissingLevel(row.line, cell);
      }
    } else if (!markers_.Match(cell)) {
      tallies_[i].Add(row.line, cell);
      if (want != Want::kLevels && want != Want::kClasses) return;
      if (const size_t bytes = tallies_[i].AddLevel(row.line, cell)) input_.Hold(bytes);
    }
  }

  // In a declared column of words, NA beside empty cells is a word, such as North America. Alone it
  // is missing, which gives it a level of its own just the same.
  bool KeepsMissingApart(size_t i) const {
    return tallies_[i].other_missing && 2 * tallies_[i].numbers <= tallies_[i].cells;
  }

  // Only its name tells a column of such dates from one of prices.
  bool SeemsSerialDays(size_t i) const {
    const ColumnRequest& request = requests_[i];
    if (!request.inferred || request.want != Want::kAny) return false;
    if (tallies_[i].cells == 0 || tallies_[i].serial_days != tallies_[i].cells) return false;
    const std::string name = LowercaseText(request.name);
    return std::ranges::any_of(kWordsOfDates,
                               [&](const char* word) { return name.find(word) != name.npos; });
  }

  bool IsSparse(size_t i) const {
    return rows_.header().format == FileFormat::kLibsvm && requests_[i].position == 1;
  }

  bool NeedsTally(size_t i) const {
    const Want want = requests_[i].want;
    return want != Want::kStrings && want != Want::kNothing && !IsSparse(i);
  }

  // Whether later rows could change how the column is read.
  bool IsOpen(size_t i, bool mark_open) const {
    const ColumnTally& tally = tallies_[i];
    switch (KindOf(i)) {
      case CellKind::kNumber:
        return tally.cells == 0 || mark_open || requests_[i].want == Want::kLevels ||
               (options_.decimal_mark == DecimalMark::kUnspecified && tally.unclear_comma &&
                !tally.decimal_point && !tally.decimal_comma);
      case CellKind::kTimestamp:
        return options_.date_order == DateOrder::kUnspecified &&
               (tally.cells == 0 || tally.FittingOrders().size() > 1);
      case CellKind::kString:
        return requests_[i].want == Want::kLevels && !tally.other_missing;
      default:
        return false;
    }
  }

  bool HoldsCodes(size_t i) const {
    const ColumnTally& tally = tallies_[i];
    if (requests_[i].want == Want::kLevels) return true;
    if (requests_[i].want == Want::kClasses && (tally.long_integer || tally.same_value))
      return true;
    if (tally.HoldsRanges() && 3 * tally.numbers > tally.cells) return true;
    return tally.leading_zero && !tally.decimal_point && !tally.decimal_comma &&
           2 * tally.numbers > tally.cells;
  }

  // Most cells decide. The few that disagree are refused when the column is read.
  CellKind KindOf(size_t i) const {
    const ColumnTally& tally = tallies_[i];
    const Want want = requests_[i].want;
    if (want == Want::kNothing) return CellKind::kSkipped;
    if (IsSparse(i)) return CellKind::kSparseVector;
    if (want == Want::kStrings) return CellKind::kString;
    if (want == Want::kNumbers) return CellKind::kNumber;
    if (want == Want::kTimestamps) return CellKind::kTimestamp;
    if (want == Want::kVectors) return CellKind::kDenseVector;
    if (tally.cells == 0) return requests_[i].optional ? CellKind::kEmpty : CellKind::kNumber;
    if (want == Want::kLevels) {
      const bool exact = tally.numbers == tally.cells && !tally.leading_zero &&
                         !tally.long_integer && !tally.lossy_number && !tally.decimal_comma &&
                         !tally.unclear_comma && !tally.same_value;
      return exact ? CellKind::kNumber : CellKind::kString;
    }
    if (2 * tally.numbers > tally.cells) {
      return HoldsCodes(i) ? CellKind::kString : CellKind::kNumber;
    }
    // Seasons such as 2010-11 and 2012-13 look like months only in part.
    const int64_t times =
        tally.timestamps == tally.cells ? tally.cells : tally.timestamps - tally.months;
    if (want == Want::kAny && 2 * times > tally.cells) return CellKind::kTimestamp;
    if (want == Want::kAny && 2 * tally.vectors > tally.cells) return CellKind::kDenseVector;
    return CellKind::kString;
  }

  std::string Cite(size_t i, const Witness& witness) const {
    return input_.Cite(witness.line, requests_[i].name, witness.cell);
  }

  // The first column of quantities that has such a cell.
  std::optional<size_t> FindWitness(Witness ColumnTally::*kind) const {
    for (size_t i = 0; i < tallies_.size(); ++i) {
      if (tallies_[i].*kind && requests_[i].want != Want::kLevels &&
          KindOf(i) == CellKind::kNumber) {
        return i;
      }
    }
    return std::nullopt;
  }

  // JSON and LIBSVM have decimal points, and so has nearly every comma-separated file, unless
  // training's was one with decimal commas.
  bool ExpectsPoints() const {
    if (options_.trained_delimiter == ',' && rows_.header().delimiter == ',') {
      return options_.trained_decimal_mark != DecimalMark::kComma;
    }
    return rows_.header().format != FileFormat::kCsv || rows_.header().delimiter == ',';
  }

  bool IsDecimalMarkOpen() const {
    return options_.decimal_mark == DecimalMark::kUnspecified && !ExpectsPoints() &&
           !FindWitness(&ColumnTally::decimal_point) && !FindWitness(&ColumnTally::decimal_comma);
  }

  [[noreturn]] void FailOnUnclearNumber(size_t i, const Witness& witness) const {
    const bool comma = witness.cell.find(',') != std::string::npos;
    const auto mark = [](bool is) { return is ? "DECIMAL_MARK_COMMA" : "DECIMAL_MARK_POINT"; };
    Fail(Flaw("{} may be a fraction or a number of thousands", Cite(i, witness))
             .In(requests_[i].name)
             .Try("read it as the first", FileOption("decimal_mark"), mark(comma))
             .Try("as the second", FileOption("decimal_mark"), mark(!comma)));
  }

  DecimalMark SettleDecimalMark() const {
    if (options_.decimal_mark != DecimalMark::kUnspecified) return options_.decimal_mark;
    const auto point = FindWitness(&ColumnTally::decimal_point);
    const auto comma = FindWitness(&ColumnTally::decimal_comma);
    if (point && comma) {
      const Witness& other = tallies_[*point].decimal_point;
      Fail(Flaw("{} has a decimal comma, but {} in line {}, column {} has a decimal point",
                Cite(*comma, tallies_[*comma].decimal_comma), Quoted(other.cell), other.line,
                Quoted(requests_[*point].name))
               .Try("correct the file")
               .Try("declare a column that holds no quantities", "inputs.columns",
                    "COLUMN_TYPE_CATEGORY"));
    }
    if (point || comma) return point ? DecimalMark::kPoint : DecimalMark::kComma;
    const auto unclear_point = FindWitness(&ColumnTally::unclear_point);
    const auto unclear_comma = FindWitness(&ColumnTally::unclear_comma);
    if (unclear_point && !unclear_comma && ExpectsPoints()) return DecimalMark::kPoint;
    if (!unclear_point && !unclear_comma && ExpectsPoints()) return DecimalMark::kUnspecified;
    if (options_.trained_decimal_mark != DecimalMark::kUnspecified) {
      return options_.trained_decimal_mark;
    }
    const bool points = unclear_point && !unclear_comma && rows_.header().delimiter != ';';
    return points ? DecimalMark::kPoint
                  : DecimalMark::kUnspecified;  // SettleStyle refuses the rest
  }

  // Reading 1,234 as thousands takes the user's word for it, the column's own, or that of the other
  // columns where it is too common to be a slip.
  NumberStyle SettleStyle(size_t i, DecimalMark mark) const {
    if (requests_[i].want == Want::kLevels) return {};
    const ColumnTally& tally = tallies_[i];
    const bool comma = mark == DecimalMark::kComma;
    const bool told = mark != DecimalMark::kUnspecified &&
                      (mark == options_.decimal_mark || mark == options_.trained_decimal_mark);
    const bool common = mark != DecimalMark::kUnspecified && tally.unclear_numbers >= 3;
    const bool thousands = told || common || (comma ? tally.decimal_comma : tally.decimal_point);
    const Witness& unclear = comma ? tally.unclear_point : tally.unclear_comma;
    if (unclear && !thousands) FailOnUnclearNumber(i, unclear);
    if (mark == DecimalMark::kUnspecified && tally.unclear_point && !ExpectsPoints()) {
      FailOnUnclearNumber(i, tally.unclear_point);
    }
    return {.decimal_comma = comma, .thousands = thousands};
  }

  // The order that the flag gives, or else the one order that the file's columns settle.
  DateOrder SharedDateOrder() const {
    if (options_.date_order != DateOrder::kUnspecified) return options_.date_order;
    DateOrder shared = DateOrder::kUnspecified;
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const std::vector<DateOrder> fitting = tallies_[i].FittingOrders();
      if (KindOf(i) != CellKind::kTimestamp || fitting.size() != 1) continue;
      if (shared != DateOrder::kUnspecified && shared != fitting.front())
        return DateOrder::kUnspecified;
      shared = fitting.front();
    }
    return shared;
  }

  DateOrder SettleOrder(size_t i, DateOrder shared) const {
    if (options_.date_order != DateOrder::kUnspecified) return options_.date_order;
    const std::vector<DateOrder> fitting = tallies_[i].FittingOrders();
    if (fitting.empty()) return shared;
    for (const DateOrder known : {shared, options_.trained_date_order}) {
      if (std::ranges::find(fitting, known) != fitting.end()) return known;
    }
    if (fitting.size() == 1 || !tallies_[i].unclear_date) return fitting.front();
    Fail(Flaw("{} can be read as more than one date", Cite(i, tallies_[i].unclear_date))
             .In(requests_[i].name)
             .Try("say whether it is dmy, mdy or ymd", FileOption("date_order")));
  }

  Input& input_;
  Rows& rows_;
  const ReadOptions& options_;
  MissingMarkers markers_;
  std::vector<ColumnRequest> requests_;
  std::vector<ColumnTally> tallies_;
};

}  // namespace

TablePlan Survey(Input& input, Rows& rows, const ReadOptions& options,
                 std::vector<ColumnRequest> requests) {
  TablePlan plan = Surveyor(input, rows, options, std::move(requests)).Run();
  input.Rewind();
  return plan;
}

}  // namespace linserve::files
