#include "tests/e2e/printed_table.h"

#include <sstream>

namespace linserve::harness {

std::map<std::string, std::vector<std::string>> PrintedColumns(const std::string& csv) {
  std::map<std::string, std::vector<std::string>> columns;
  std::vector<std::string> header;
  std::istringstream lines(csv);
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> cells;
    std::istringstream row(line + ",");
    for (std::string cell; std::getline(row, cell, ',');) cells.push_back(cell);
    for (size_t i = 0; i < header.size(); ++i) columns[header[i]].push_back(cells.at(i));
    if (header.empty()) header = cells;
  }
  return columns;
}

std::map<std::string, double> ShownCoefficients(const TestServer& server, const std::string& model,
                                                const std::string& field) {
  const auto columns = PrintedColumns(server.Cli({"show", model, "--coefficients"}).out);
  std::map<std::string, double> values;
  for (size_t i = 0; i < columns.at("feature").size(); ++i) {
    const std::string& cell = columns.at(field)[i];
    if (!cell.empty()) values[columns.at("feature")[i]] = std::stod(cell);
  }
  return values;
}

}  // namespace linserve::harness
