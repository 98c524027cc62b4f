#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "files/read/table_reader.h"
#include "linserve/v1/file.pb.h"
#include "linserve/v1/model.pb.h"

namespace linserve::files {

// What the rows of a file are read for.
struct Purpose {
  bool predictions = false;  // one for each row
  bool intervals = false;    // which follow training's weights, where those are precisions
  bool targets = false;
  bool sampling = false;            // training's weights and groups are read, if the file has them
  std::string weight;               // a column, or empty
  std::string by;                   // likewise
  std::vector<std::string> beside;  // columns that come from elsewhere, and that the file must lack
  bool update = false;              // training goes on, with the model's own weights and groups
  std::string only_input;           // a column of ids, which stands in for the model's inputs
  // Columns that are read if the file has them, and that cannot fail it.
  google::protobuf::RepeatedPtrField<v1::InputColumn> also_wanted;
};

// A file, read as a model's schema and its memory of training ask. For a comparison it is read once
// for two versions, and a column that they want in different forms comes in both.
class ModelRows {
 public:
  ModelRows(Source source, const v1::FileOptions& options, const Purpose& purpose,
            const v1::ModelInfo& model, const v1::ModelInfo* candidate = nullptr);

  TableReader& reader() { return reader_; }
  // The columns whose cells each chunk keeps.
  const std::vector<std::string>& kept_names() const { return kept_names_; }

  // Whether the candidate needs a table of its own.
  bool forms_differ() const { return !second_.empty(); }
  void Fill(const Chunk& chunk, v1::Table& table) const;
  void FillForCandidate(const Chunk& chunk, v1::Table& table) const;

 private:
  std::vector<size_t> Keep(const v1::FileOptions& options);
  void AddCandidate(const std::vector<ColumnRequest>& wanted, std::vector<ColumnRequest>& columns);

  TableReader reader_;
  std::vector<std::string> kept_names_;
  size_t first_count_ = 0;      // the model's columns are the reader's first
  std::vector<size_t> second_;  // the candidate's, as positions among the reader's
};

}  // namespace linserve::files
