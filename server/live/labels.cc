#include "server/live/labels.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/data/binding.h"
#include "core/data/row_hash.h"
#include "core/data/spelling.h"
#include "core/model/read_responses.h"
#include "server/codec/warning_codec.h"
#include "server/live/cell_text.h"

namespace linserve::server {
namespace {

constexpr int kMostUnknownIds = 5;

// Replaces the column of that name, or adds it.
void SetColumn(std::vector<Column>& columns, Column column) {
  const auto known = std::ranges::find(columns, column.name, &Column::name);
  (known == columns.end() ? columns.emplace_back() : *known) = std::move(column);
}

}  // namespace

Labels::Labels(const Model& model, std::string id_column)
    : model_(model), spec_(model.spec), id_column_(std::move(id_column)) {
  spec_.exposure_column.clear();
  spec_.offset_column.clear();
}

absl::Status Labels::Add(const Table& table) {
  if (table.rows() == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Column* ids, RequireColumn(table, id_column_, "the log's ids"));
  ASSIGN_OR_RETURN(const TableResponses read,
                   ReadResponses(table, spec_, std::vector<double>(table.rows(), 1),
                                 {model_.classes, model_.numeric_classes}));
  empty_rows_ += table.rows() - read.active.size();
  const size_t targets = spec_.targets.size();
  for (const uint32_t row : read.active) {
    std::string id = IdText(ids->cells, row);
    if (id.empty()) {
      ++empty_rows_;
      continue;
    }
    // Of two ids with one hash, which takes billions of ids, the later gets no place in the index.
    const auto [place, added] = by_hash_.emplace(HashText(id), labels_.size());
    const bool repeated = !added && labels_[place->second].id == id;
    const size_t position = repeated ? place->second : labels_.size();
    if (repeated) {
      ++repeated_rows_;
    } else {
      // A vector that grows is held twice for a moment.
      bytes_ += id.size() + 3 * (sizeof(Label) + targets * sizeof(std::string));
      labels_.push_back({.id = std::move(id)});
      texts_.resize(texts_.size() + targets);
    }
    for (size_t k = 0; k < targets; ++k) {
      const double target = read.responses.targets(row, static_cast<Index>(k));
      std::string& text = texts_[position * targets + k];
      text = model_.is_classifier() ? model_.classes[static_cast<size_t>(target)]
                                    : ShortestForm(target);
      bytes_ += text.size();
    }
  }
  return absl::OkStatus();
}

absl::Status Labels::Join(Store& store, const std::string& name) {
  return store.Write([&](Transaction& transaction) {
    return LogWriter::Change(transaction, name, [&](LogWriter& writer) -> absl::Status {
      writer.state.labelled_by = std::max(writer.state.labelled_by + 1, NowMicros());
      ASSIGN_OR_RETURN(const std::vector<BlockSummary> blocks, writer.log.Blocks());
      RETURN_IF_ERROR(FindRows(writer.log, blocks));
      std::set<int64_t> touched;
      for (const Label& label : labels_) {
        if (label.outcome == Outcome::kUnknown) touched.insert(label.block);
      }
      for (const BlockSummary& summary : blocks) {
        if (touched.contains(summary.number)) RETURN_IF_ERROR(JoinBlock(writer, summary));
      }
      return absl::OkStatus();
    });
  });
}

// A row that has a label already comes before any other, and then the newest does.
absl::Status Labels::FindRows(PredictionLog& log, const std::vector<BlockSummary>& blocks) {
  const auto rank = [](const IdEntry& entry) { return std::pair(entry.labelled, entry.time); };
  for (const BlockSummary& summary : blocks) {
    ASSIGN_OR_RETURN(const std::vector<IdEntry> entries, ReadIds(log, summary.number));
    for (const IdEntry& entry : entries) {
      const auto place = by_hash_.find(entry.hash);
      if (place == by_hash_.end()) continue;
      Label& label = labels_[place->second];
      if (rank(entry) < rank(label.entry)) continue;
      label.block = summary.number;
      label.entry = entry;
    }
  }
  return absl::OkStatus();
}

absl::Status Labels::JoinBlock(LogWriter& writer, const BlockSummary& summary) {
  ASSIGN_OR_RETURN(LogBlock block, ReadBlock(writer.log, summary));
  const size_t rows = block.rows.rows();
  const size_t targets = spec_.targets.size();
  std::vector<int64_t> labelled(block.labelled().begin(), block.labelled().end());
  std::vector<std::vector<std::string>> texts(targets, std::vector<std::string>(rows));
  for (size_t k = 0; k < targets; ++k) {
    const Column* column = block.rows.Find(std::string(kLabelPrefix) + spec_.targets[k]);
    for (size_t row = 0; column != nullptr && row < rows; ++row)
      texts[k][row] = CellText(column->cells, row);
  }
  bool changed = false;
  // Of the rows that one call predicted, the last is the newest.
  for (size_t row = rows; row-- > 0;) {
    const std::string id = CellText(block.ids(), row);
    const auto place = by_hash_.find(HashText(id));
    if (place == by_hash_.end()) continue;
    Label& label = labels_[place->second];
    if (label.outcome != Outcome::kUnknown || label.id != id || label.block != block.number ||
        label.entry.time != block.times()[row] || label.entry.labelled != labelled[row]) {
      continue;
    }
    label.outcome = labelled[row] == 0 ? Outcome::kAdded : Outcome::kUnchanged;
    if (labelled[row] == 0) labelled[row] = writer.state.labelled_by;
    for (size_t k = 0; k < targets; ++k) {
      const std::string& text = texts_[place->second * targets + k];
      if (std::exchange(texts[k][row], text) != text && label.outcome == Outcome::kUnchanged)
        label.outcome = Outcome::kCorrected;
    }
    changed |= label.outcome != Outcome::kUnchanged;
  }
  if (!changed) return absl::OkStatus();
  std::vector<Column> columns = block.rows.columns();
  SetColumn(columns, {"labelled", Integers{.values = std::move(labelled)}});
  for (size_t k = 0; k < targets; ++k) {
    SetColumn(columns,
              {std::string(kLabelPrefix) + spec_.targets[k], TextCells(std::move(texts[k]))});
  }
  ASSIGN_OR_RETURN(block.rows, Table::Create(std::move(columns)));
  return writer.Put(block);
}

bool Labels::all_found() const {
  return std::ranges::count(labels_, Outcome::kUnknown, &Label::outcome) == 0;
}

void Labels::Report(v1::LabelResponse& response) const {
  const auto count = [&](Outcome outcome) {
    return std::ranges::count(labels_, outcome, &Label::outcome);
  };
  response.set_added(count(Outcome::kAdded));
  response.set_corrected(count(Outcome::kCorrected));
  response.set_unchanged(count(Outcome::kUnchanged));
  response.set_unknown(count(Outcome::kUnknown));
  response.set_repeated_rows(repeated_rows_);
  response.set_empty_rows(empty_rows_);
  for (const Label& label : labels_) {
    if (response.unknown_ids_size() == kMostUnknownIds) break;
    if (label.outcome == Outcome::kUnknown) response.add_unknown_ids(Shortened(label.id, 200));
  }
}

}  // namespace linserve::server
