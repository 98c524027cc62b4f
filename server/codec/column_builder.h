#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "core/data/table.h"

namespace linserve::server {

// Joins the pieces of one column that all have the same type.
class ColumnBuilder {
 public:
  // An empty builder for cells of this type.
  static std::unique_ptr<ColumnBuilder> For(const Cells& cells);
  virtual ~ColumnBuilder() = default;

  // Whether the cells are of just the type that this builder was made for.
  virtual bool Matches(const Cells& cells) const = 0;
  // Copies the cells, or returns false if they are of a type that this builder cannot hold.
  virtual bool Append(const Cells& cells) = 0;
  virtual void AppendMissing(size_t rows) = 0;
  // What the cells take, and what one more missing row would add to it.
  virtual size_t bytes() const = 0;
  virtual size_t missing_row_bytes() const { return sizeof(double); }
  // The numbers or dense vectors so far, which later cells never change. Other types have none.
  virtual std::span<const std::byte> number_bytes() const { return {}; }
  // The type as a phrase for messages, such as "numbers".
  virtual std::string Describe() const = 0;
  // Strings come out with each distinct one once, in order of first use. Call it once.
  virtual Cells Finish() = 0;
};

}  // namespace linserve::server
