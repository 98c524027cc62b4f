#pragma once

#include <string>

#include "core/data/table.h"
#include "core/features/feature_spec.h"

namespace linserve::server {

// A SHA-256 digest, in hexadecimal, of a TableBuilder's table and any word vectors. It covers
// names, types and cells in row order, but not the order of the columns.
std::string Fingerprint(const Table& table, const WordVectors* word_vectors = nullptr);

}  // namespace linserve::server
