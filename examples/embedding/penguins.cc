// Trains on penguins.csv in process, and prints the probabilities of one new penguin.
#include <linserve/linserve.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

// Enough for this file, which has no quotes. "NA" becomes an empty cell.
std::vector<std::string> SplitLine(const std::string& line) {
  std::vector<std::string> cells;
  std::istringstream stream(line);
  for (std::string cell; std::getline(stream, cell, ',');)
    cells.push_back(cell == "NA" ? "" : cell);
  return cells;
}

linserve::Dataset ReadPenguins(std::istream& file) {
  std::string line;
  std::getline(file, line);
  const std::vector<std::string> names = SplitLine(line);
  std::map<std::string, std::vector<std::string>> columns;
  while (std::getline(file, line)) {
    const std::vector<std::string> cells = SplitLine(line);
    for (size_t i = 0; i < names.size(); ++i) columns[names[i]].push_back(cells.at(i));
  }

  linserve::Dataset data;
  for (const std::string& name : names) {
    if (name == "species" || name == "island" || name == "sex") {
      data.AddStrings(name, columns[name]);
      continue;
    }
    std::vector<double> numbers;
    for (const std::string& cell : columns[name]) {
      numbers.push_back(cell.empty() ? NAN : std::stod(cell));
    }
    data.AddNumbers(name, numbers);
  }
  return data;
}

}  // namespace

int main(int argc, char** argv) try {
  std::ifstream file(argc == 2 ? argv[1] : "");
  if (!file) throw std::runtime_error("give the path of penguins.csv");
  linserve::TrainOptions options;
  options.targets = {"species"};
  const auto model = linserve::LinearModel::Train(ReadPenguins(file), options);

  linserve::Dataset penguin;
  penguin.AddStrings("island", {"Dream"}).AddStrings("sex", {"female"});
  penguin.AddNumbers("bill_length_mm", {40}).AddNumbers("bill_depth_mm", {17.5});
  penguin.AddNumbers("flipper_length_mm", {190}).AddNumbers("body_mass_g", {3600});
  penguin.AddNumbers("year", {2008});
  const auto prediction = model.Predict(penguin);
  for (size_t i = 0; i < model.classes().size(); ++i) {
    std::printf("%s %.4f\n", model.classes()[i].c_str(), prediction.probabilities[i]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
