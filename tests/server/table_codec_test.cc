#include "server/codec/table_codec.h"

#include <cmath>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "server/codec/fingerprint.h"
#include "server/codec/rows_codec.h"
#include "server/codec/table_builder.h"
#include "server/codec/warning_codec.h"
#include "tests/harness/json_message.h"
#include "tests/server/support.h"

namespace linserve::server {
namespace {

using harness::FromJson;
using testing::ElementsAre;
using testing::IsNan;

template <typename T>
std::vector<T> Elements(const Buffer<T>& buffer) {
  return {buffer.begin(), buffer.end()};
}

template <typename Kind>
const Kind& CellsOf(const Table& table, const char* name) {
  return std::get<Kind>(table.Find(name)->cells);
}

// Joins chunks, each a JSON list of rows or a JSON Table.
absl::StatusOr<Table> Joined(const std::vector<std::string>& chunks) {
  TableBuilder builder([](size_t) { return absl::OkStatus(); });
  for (const std::string& json : chunks) {
    const bool rows = json.starts_with('[');
    const auto table = rows ? v1::Table() : FromJson<v1::Table>(json);
    ASSIGN_OR_RETURN(
        const Table chunk,
        rows ? DecodeRows(FromJson<google::protobuf::ListValue>(json), {}, builder.rows())
             : DecodeTable(table, {}, builder.rows()));
    RETURN_IF_ERROR(builder.Append(chunk));
  }
  return builder.Finish();
}

std::string OneColumn(const char* fields) {
  return fmt::format(R"({{"columns": [{{"name": "x", {}}}]}})", fields);
}

auto Invalid(const char* text) { return FailsWith(absl::StatusCode::kInvalidArgument, text); }

TEST(TableCodec, NumbersAreNotCopied) {
  const auto message = FromJson<v1::Table>(OneColumn(R"("numbers": {"values": [1, 2]})"));
  const Table table = DecodeTable(message, {}).value();
  EXPECT_EQ(CellsOf<Numbers>(table, "x").values.data(),
            message.columns(0).numbers().values().data());
}

TEST(TableCodec, MissingRowsBlankEveryKindOfColumn) {
  const Table table = Joined({R"({"columns": [
      {"name": "n", "numbers": {"values": [1, 2]}, "missing_rows": [0]},
      {"name": "i", "integers": {"values": [7, 8]}, "missing_rows": [0]},
      {"name": "s", "strings": {"values": ["a", "b"]}, "missing_rows": [0]},
      {"name": "d", "dense_vectors": {"width": 2, "floats": [1, 2, 3, 4]}, "missing_rows": [0]},
      {"name": "v", "missing_rows": [0], "sparse_vectors":
          {"width": 3, "row_starts": [0, 1, 2], "indices": [0, 2], "values": [5, 6]}}]})"})
                          .value();
  EXPECT_THAT(Elements(CellsOf<Numbers>(table, "n").values), ElementsAre(IsNan(), 2));
  EXPECT_THAT(Elements(CellsOf<Integers>(table, "i").missing), ElementsAre(1, 0));
  EXPECT_THAT(Elements(CellsOf<Strings>(table, "s").codes), ElementsAre(-1, 0));
  EXPECT_THAT(Elements(CellsOf<DenseVectors>(table, "d").floats),
              ElementsAre(IsNan(), IsNan(), 3, 4));
  EXPECT_THAT(Elements(CellsOf<SparseVectors>(table, "v").row_starts), ElementsAre(0, 0, 1));
  EXPECT_THAT(Elements(CellsOf<SparseVectors>(table, "v").values), ElementsAre(6));
}

TEST(TableCodec, RefusesMalformedColumns) {
  for (const char* fields : {
           R"("missing_rows": [])",
           R"("numbers": {"values": [1]}, "missing_rows": [1])",
           R"("dictionary": {"values": ["a"], "codes": [1]})",
           R"("dense_vectors": {"width": 0, "doubles": [1]})",
           R"("dense_vectors": {"width": 2, "doubles": [1, 2, 3]})",
           R"("dense_vectors": {"width": 1, "doubles": [1], "floats": [1]})",
           R"("sparse_vectors": {"width": 2, "row_starts": [0, 9], "indices": [0], "values": [1]},
              "missing_rows": [0])",
           R"("sparse_vectors": {"width": 2, "row_starts": [0, 1], "indices": [2], "values": [1]})",
       }) {
    EXPECT_THAT(Joined({OneColumn(fields)}).status(), Invalid("'x'")) << fields;
  }
}

TEST(JsonRows, NullIsMissingAndAnAbsentKeyIsAnError) {
  const Table table = Joined({R"([{"x": null, "b": true, "v": [1, null]},
                                  {"x": 2, "b": null, "v": null}])"})
                          .value();
  EXPECT_THAT(Elements(CellsOf<Numbers>(table, "x").values), ElementsAre(IsNan(), 2));
  EXPECT_THAT(Elements(CellsOf<Integers>(table, "b").missing), ElementsAre(0, 1));
  EXPECT_THAT(Elements(CellsOf<DenseVectors>(table, "v").doubles),
              ElementsAre(1, IsNan(), IsNan(), IsNan()));
  EXPECT_THAT(Joined({R"([{"x": 1, "y": 1}])", R"([{"x": 1, "y": 1}, {"y": 1}])"}).status(),
              Invalid("column 'x', row 3: the key is absent"));
}

TEST(JsonRows, RefusesCellsThatFitNoColumn) {
  EXPECT_THAT(Joined({R"([1])"}).status(), Invalid("row 1 is not a JSON object"));
  EXPECT_THAT(Joined({R"([{"x": {}}])"}).status(), Invalid("not an object"));
  EXPECT_THAT(Joined({R"([{"x": [1]}, {"x": [1, 2]}])"}).status(), Invalid("row 2"));
  EXPECT_THAT(Joined({R"([{"x": [1]}, {"x": 1}])"}).status(), Invalid("row 2"));
  EXPECT_THAT(Joined({R"([{"x": ["a"]}])"}).status(), Invalid("only numbers"));
  EXPECT_THAT(Joined({R"([{"x": true}, {"x": 1}])"}).status(), Invalid("row 2"));
}

TEST(JsonRows, ColumnsThatAreNotNeededMayHoldAnything) {
  const Schema needed = {{"x", ColumnType::kNumber}};
  const auto rows = FromJson<google::protobuf::ListValue>(R"([{"x": 1, "a": {}}, {"x": 2}])");
  const Table table = DecodeRows(rows, {}, 0, &needed).value();
  EXPECT_THAT(Elements(CellsOf<Numbers>(table, "x").values), ElementsAre(1, 2));
}

TEST(JsonRows, NullsCannotClaimAHugeMatrix) {
  const Schema needed = {{"x", ColumnType::kVector, 40'000'000}};
  const auto rows = FromJson<google::protobuf::ListValue>(R"([{"x": null}])");
  EXPECT_EQ(DecodeRows(rows, {}, 0, &needed).status().code(), absl::StatusCode::kResourceExhausted);
}

TEST(TableBuilder, IntegersAndNumbersJoinAsNumbers) {
  const std::string whole = OneColumn(R"("integers": {"values": [1, 0]}, "missing_rows": [1])");
  const Table table = Joined({whole, OneColumn(R"("numbers": {"values": [2.5]})"), whole}).value();
  EXPECT_THAT(Elements(CellsOf<Numbers>(table, "x").values),
              ElementsAre(1, IsNan(), 2.5, 1, IsNan()));
}

TEST(TableBuilder, TheWidestSparseChunkCounts) {
  const Table table = Joined({OneColumn(R"("sparse_vectors":
                           {"width": 9, "row_starts": [0, 1], "indices": [8], "values": [1]})"),
                              OneColumn(R"("sparse_vectors":
                           {"width": 2, "row_starts": [0, 0, 1], "indices": [1], "values": [2]})")})
                          .value();
  EXPECT_EQ(CellsOf<SparseVectors>(table, "x").width, 9);
  EXPECT_THAT(Elements(CellsOf<SparseVectors>(table, "x").row_starts), ElementsAre(0, 1, 1, 2));
}

TEST(TableBuilder, RefusesChunksThatDisagree) {
  EXPECT_THAT(Joined({R"([{"x": 1}])", R"([{"x": "a"}])"}).status(),
              Invalid("holds strings from row 2 on, but numbers before"));
  EXPECT_THAT(Joined({R"([{"x": [1]}])", R"([{"x": [1, 2]}])"}).status(), Invalid("vectors of 2"));
  EXPECT_THAT(Joined({R"([{"x": 1}])", R"([{"y": 1}])"}).status(), Invalid("'x' is absent"));
  EXPECT_THAT(Joined({R"([{"x": 1}])", R"([{"x": 1, "y": 1}])"}).status(), Invalid("'y' appears"));
  EXPECT_THAT(Joined({"[]", "{}"}).status(), Invalid("no rows"));
}

TEST(Fingerprint, DoesNotDependOnWhereTheRowsWereCut) {
  std::mt19937 random(1);
  const auto cell = [&](const std::string& value) { return random() % 3 ? value : "null"; };
  std::vector<std::string> rows(40);
  for (std::string& row : rows) {
    row =
        fmt::format(R"({{"n": {}, "s": {}, "b": {}, "v": {}}})", cell(std::to_string(random() % 9)),
                    cell(fmt::format("\"s{}\"", random() % 5)), cell("true"), cell("[1, 2]"));
  }
  const auto fingerprint = [&](size_t step) {
    std::vector<std::string> chunks;
    for (size_t first = 0; first < rows.size(); first += step) {
      const auto end = rows.begin() + std::min(first + step, rows.size());
      chunks.push_back(fmt::format("[{}]", fmt::join(rows.begin() + first, end, ",")));
    }
    return Fingerprinter().Of(Joined(chunks).value());
  };
  const std::string whole = fingerprint(rows.size());
  for (const size_t step : {1, 2, 3, 7}) EXPECT_EQ(fingerprint(step), whole) << step;
  rows.back() = R"({"n": 100, "s": null, "b": null, "v": null})";
  EXPECT_NE(fingerprint(rows.size()), whole);
}

TEST(Fingerprint, IsTheSameWhetherNumbersAreFollowedOrBorrowed) {
  std::vector<double> values(30'000);
  std::iota(values.begin(), values.end(), 0);
  const auto fingerprint = [&](size_t step, bool borrow) {
    const Table table = Table::Create({{"x", Numbers{values}}}).value();
    TableBuilder builder([](size_t) { return absl::OkStatus(); });
    Fingerprinter fingerprinter;
    for (size_t first = 0; first < table.rows(); first += step) {
      const Table chunk = table.Slice(first, std::min(step, table.rows() - first));
      EXPECT_TRUE((borrow ? builder.Borrow(chunk) : builder.Append(chunk)).ok());
      builder.ShowNumbers(fingerprinter);
    }
    return fingerprinter.Of(builder.Finish().value());
  };
  const std::string whole = fingerprint(values.size(), true);
  for (const size_t step : {777, 2048, 9000}) {
    EXPECT_EQ(fingerprint(step, false), whole) << step;
    EXPECT_EQ(fingerprint(step, true), whole) << step;
  }
  for (const size_t row : {0, 2047, 2048, 29'999}) {
    values[row] += 1;
    EXPECT_NE(fingerprint(777, false), whole) << row;
    values[row] -= 1;
  }
}

TEST(Fingerprint, PlainAndDictionaryStringsAreTheSameData) {
  const auto plain = Joined({OneColumn(R"("strings": {"values": ["b", "a", "b"]})")});
  const auto coded =
      Joined({OneColumn(R"("dictionary": {"values": ["a", "z", "b", "b"], "codes": [2, 0, 3]})")});
  EXPECT_EQ(Fingerprinter().Of(plain.value()), Fingerprinter().Of(coded.value()));
}

TEST(Shortened, KeepsBothEndsAndWholeCharacters) {
  EXPECT_EQ(Shortened("short", 20), "short");
  EXPECT_EQ(Shortened("éééééééééé", 13), "é [...] é");
  EXPECT_EQ(Shortened("a\xff"
                      "b",
                      20),
            "ab");
}

}  // namespace
}  // namespace linserve::server
