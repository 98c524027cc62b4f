#pragma once

#include <string_view>

namespace linserve::cli {

// The page, with Chart.js, charts.js, report.js and report.css inside it, before and after its
// data.
extern const std::string_view kReportHead;
extern const std::string_view kReportTail;

}  // namespace linserve::cli
