#include <algorithm>
#include <sstream>

#include "client/cli/commands/binding.h"
#include "client/cli/commands/reading_notes.h"
#include "client/cli/failure.h"

namespace linserve::cli {
namespace {

Want WantOfInput(const v1::InputColumn& input) {
  switch (input.type()) {
    case v1::COLUMN_TYPE_NUMBER:
      return Want::kNumbers;
    case v1::COLUMN_TYPE_TIMESTAMP:
      return Want::kTimestamps;
    case v1::COLUMN_TYPE_VECTOR:
      return Want::kVectors;
    default:
      return Want::kStrings;
  }
}

template <typename Field, typename Values>
void CopyCells(const Values& values, Field* field) {
  field->Add(values.data(), values.data() + values.size());
}

void FillColumn(const ChunkColumn& cells, v1::Column& column) {
  column.set_name(cells.name);
  CopyCells(cells.missing_rows, column.mutable_missing_rows());
  if (cells.kind == CellKind::kNumber) {
    CopyCells(cells.numbers, column.mutable_numbers()->mutable_values());
  } else if (cells.kind == CellKind::kTimestamp) {
    CopyCells(cells.micros, column.mutable_timestamps()->mutable_unix_micros());
    column.mutable_timestamps()->set_zoning(static_cast<v1::Zoning>(cells.zoning));
    CopyCells(cells.offset_minutes, column.mutable_timestamps()->mutable_offset_minutes());
  } else if (cells.kind == CellKind::kDenseVector) {
    column.mutable_dense_vectors()->set_width(cells.width);
    CopyCells(cells.numbers, column.mutable_dense_vectors()->mutable_doubles());
  } else if (cells.kind == CellKind::kSparseVector) {
    v1::SparseVectors& vectors = *column.mutable_sparse_vectors();
    vectors.set_width(cells.width);
    CopyCells(cells.row_starts, vectors.mutable_row_starts());
    CopyCells(cells.indices, vectors.mutable_indices());
    CopyCells(cells.numbers, vectors.mutable_values());
  } else {
    CopyCells(cells.dictionary, column.mutable_dictionary()->mutable_values());
    CopyCells(cells.codes, column.mutable_dictionary()->mutable_codes());
  }
}

}  // namespace

void RecallFileFlags(const v1::ModelInfo& model, FileFlags& flags) {
  const auto& tags = model.tags();
  flags.options.zero_based |= tags.count(kZeroBasedTag) > 0;
  if (const auto tag = tags.find(kYearsFromTag); tag != tags.end() && flags.options.years_from == 0)
    flags.options.years_from = YearValue(tag->second);
  if (const auto tag = tags.find(kLowercaseTag); tag != tags.end()) {
    std::istringstream lines(tag->second);
    for (std::string name; std::getline(lines, name);) flags.lowercase.push_back(name);
  }
}

ReadOptions ModelReadOptions(const FileFlags& flags, const v1::ModelInfo& model) {
  FileFlags recalled = flags;
  RecallFileFlags(model, recalled);
  ReadOptions options = recalled.options;
  const v1::InputSpec& inputs = model.spec().inputs();
  options.missing_markers.insert(options.missing_markers.end(), inputs.missing_markers().begin(),
                                 inputs.missing_markers().end());
  if (const auto tag = model.tags().find(kMissingInFilesTag); tag != model.tags().end()) {
    std::istringstream spellings(tag->second);
    for (std::string cell; spellings >> cell;) options.missing_markers.push_back(cell);
  }
  options.trained_decimal_mark = static_cast<DecimalMark>(inputs.decimal_mark());
  options.trained_date_order = static_cast<DateOrder>(inputs.date_order());
  options.base_is_known = true;
  options.label_name = model.spec().targets(0);
  options.sought_names.assign(model.spec().targets().begin(), model.spec().targets().end());
  for (const v1::InputColumn& input : model.schema().inputs()) {
    options.sought_names.push_back(input.name());
    if (input.type() == v1::COLUMN_TYPE_VECTOR) options.features_name = input.name();
  }
  return options;
}

std::vector<ColumnRequest> ModelColumns(const TableReader& reader, const FileFlags& flags,
                                        const v1::ModelInfo& model, bool with_targets) {
  std::vector<size_t> lowercase;
  lowercase.reserve(flags.lowercase.size());
  for (const std::string& name : flags.lowercase) lowercase.push_back(reader.Require(name));
  std::vector<ColumnRequest> requests;
  const auto add = [&](const std::string& name, Want want) -> ColumnRequest& {
    const size_t position = reader.Require(name);
    // A file with only "x" must not feed both "x" and "X".
    const auto twin = std::ranges::find(requests, position, &ColumnRequest::position);
    if (twin != requests.end()) {
      Fail("the model needs both {} and {}, and the file has only one of them", twin->name, name);
    }
    return requests.emplace_back(
        ColumnRequest{.position = position,
                      .name = name,
                      .want = want,
                      .from_model = true,
                      .lowercase = std::ranges::count(lowercase, position) > 0,
                      .keep_usual_missing = want == Want::kStrings});
  };
  const v1::Schema& schema = model.schema();
  for (const v1::InputColumn& input : schema.inputs()) {
    add(input.name(), WantOfInput(input)).width = input.width();
  }
  for (int i = 0; with_targets && i < model.spec().targets_size(); ++i) {
    const bool strings = !schema.classes().empty() && !schema.numeric_classes();
    add(model.spec().targets(i), strings ? Want::kStrings : Want::kNumbers);
  }
  // A model of the intercept alone still needs to know how many rows there are.
  if (requests.empty()) requests.push_back({.name = "rows", .want = Want::kNothing});
  return requests;
}

std::string AddColumn(const TableReader& reader, const std::string& name, Want want,
                      std::vector<ColumnRequest>& columns) {
  if (name.empty()) return "";
  const size_t position = reader.Require(name);
  for (const ColumnRequest& column : columns) {
    if (column.position == position && column.want != Want::kNothing) return column.name;
  }
  return columns.emplace_back(ColumnRequest{position, reader.names()[position], want}).name;
}

void FillTable(const Chunk& chunk, v1::Table& table) {
  table.Clear();
  for (const ChunkColumn& cells : chunk.columns) FillColumn(cells, *table.add_columns());
}

}  // namespace linserve::cli
