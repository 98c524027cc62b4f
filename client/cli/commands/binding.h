#pragma once

#include <string>
#include <vector>

#include "client/cli/commands/file_flags.h"
#include "client/cli/read/table_reader.h"
#include "linserve/v1/model.pb.h"
#include "linserve/v1/table.pb.h"
#include "linserve/v1/training.pb.h"

namespace linserve::cli {

// Between the columns of a file and those of a spec or a model.

// Training. The options to open the file with.
ReadOptions TrainingReadOptions(const FileFlags& flags, const v1::Spec& spec);

// Training. Gives the request's columns the file's own spelling, adds the derived columns, starts
// the reader, and records in the request how the file was read.
void BindForTraining(TableReader& reader, const FileFlags& flags,
                     const std::vector<std::string>& formulas, v1::TrainRequest& request);

// Training. Completes the flags with those that an earlier version's file was read with.
void RecallFileFlags(const v1::ModelInfo& model, FileFlags& flags);

// Prediction. The options to open a file with, completed by what the model recalls of training.
ReadOptions ModelReadOptions(const FileFlags& flags, const v1::ModelInfo& model);

// Prediction. The model's inputs and, if asked for, its targets after them, typed by its schema.
std::vector<ColumnRequest> ModelColumns(const TableReader& reader, const FileFlags& flags,
                                        const v1::ModelInfo& model, bool with_targets);

// Adds the column that the user named, unless it is among `columns`, and returns the name that it
// is sent under. An empty name adds nothing.
std::string AddColumn(const TableReader& reader, const std::string& name, Want want,
                      std::vector<ColumnRequest>& columns);

void FillTable(const Chunk& chunk, v1::Table& table);

}  // namespace linserve::cli
