#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace linserve::cli {

// What is wrong with a file's columns, gathered so that one refusal names them all.
class FaultList {
 public:
  bool empty() const { return messages_.empty(); }

  void Add(std::string message) { messages_.push_back(std::move(message)); }
  // The first few distinct cells of each column are explained.
  void AddCell(const std::string& column, std::string_view cell, std::string message);
  // Whether reading more of this column would add nothing, or take too long.
  bool IsSettled(const std::string& column) const;

  // Throws a Failure with every message, if there is any.
  void FailIfAny() const;

 private:
  struct Column {
    std::set<std::string> cells;
    size_t refusals = 0;
  };

  std::vector<std::string> messages_;
  std::map<std::string, Column> columns_;
  std::vector<std::string> unexplained_;  // columns
};

}  // namespace linserve::cli
