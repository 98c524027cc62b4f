#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/harness/test_server.h"

namespace linserve::harness {

// The columns of CSV that the client printed, by name. No cell may need quotes.
std::map<std::string, std::vector<std::string>> PrintedColumns(const std::string& csv);

// A field of `show MODEL --coefficients`, such as "std_error", by feature. Blanks are left out.
std::map<std::string, double> ShownCoefficients(const TestServer& server, const std::string& model,
                                                const std::string& field = "coefficient");

}  // namespace linserve::harness
