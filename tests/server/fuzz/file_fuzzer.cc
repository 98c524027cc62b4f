// The input is a line with a query, and then a file. It takes the routes under /csv to the
// streaming handlers and their reader: first to train, and then to use what was trained, or an
// older model.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include <absl/strings/str_split.h>

#include "server/api/backend.h"
#include "server/http/csv_routes.h"
#include "server/registry/sqlite_store.h"

namespace linserve::server {
namespace {

// It cancels itself, so that a slow fit does not hold up the search.
class BriefCall : public Call {
 public:
  using Call::Call;

  bool Cancelled() const override { return ++polls_ > 300; }
  std::string_view Header(std::string_view /*name*/) const override { return ""; }
  std::string Peer() const override { return ""; }

 private:
  mutable std::atomic<int> polls_ = 0;
};

void Expect(bool holds, const absl::Status& status) {
  if (holds) return;
  std::puts(status.ToString().c_str());
  std::fflush(stdout);
  std::abort();
}

class FuzzedServer {
 public:
  FuzzedServer() {
    const absl::Status status =
        Post("/csv/old/train", "target=y&lambda=1",
             "x;kind;day;y\n1,5;a;13/01/2020;1\n2;b;14/01/2020;2,5\n4;a;;7\n");
    Expect(status.ok(), status);
  }

  void Try(const std::string& query, std::string_view file) {
    const absl::Status trained = Post("/csv/new/train", query, file);
    Expect(trained.ok() == registry_->CheckExists("new").ok(), trained);
    const std::string model = trained.ok() ? "/csv/new" : "/csv/old";
    // What follows a # in the query is for these calls.
    const std::string later = query.substr(std::min(query.find('#'), query.size()));
    Post(model + "/predict", later.substr(later.empty() ? 0 : 1), file).IgnoreError();
    Post(model + "/evaluate", "", file).IgnoreError();
    registry_->DeleteAll("new").IgnoreError();
    Expect(memory_.used() == 0, trained);
  }

 private:
  absl::Status Post(const std::string& path, const std::string& query, std::string_view file) {
    HttpRequest request{.path = path, .next_piece = [&] { return std::exchange(file, {}); }};
    const std::string own = query.substr(0, query.find('#'));
    for (const absl::string_view part : absl::StrSplit(own, '&', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> pair =
          absl::StrSplit(part, absl::MaxSplits('=', 1));
      request.query.push_back(pair);
    }
    const Route route = FindCsvRoute(methods_, request, capacity_.memory, progress_).value();
    BriefCall call(capacity_);
    Expect(gate_.Enter(*route.method, call).ok(), {});
    // Nothing catches an exception here, so one that escapes the route is a finding.
    const absl::Status status = route.run(call).status();
    Expect(!absl::IsInternal(status) && !absl::IsUnknown(status), status);
    CsvError({.faults = FaultsOf(status)});
    return status;
  }

  const ServerLimits limits_{.model = {.features = 64, .classes = 8, .levels = 32}};
  Capacity capacity_{size_t{1} << 30, limits_.message_bytes, 1};
  MemoryBudget memory_{{.limit = size_t{128} << 20}};
  std::unique_ptr<Registry> registry_ = Registry::Open(OpenMemoryStore().value(), 1 << 20).value();
  TrainingPool pool_{{}};
  Backend backend_{limits_, *registry_, capacity_, memory_, pool_, pool_};
  const std::vector<Method> methods_ = Methods(backend_);
  const Gate gate_{nullptr};
  ProgressBoard progress_;
};

}  // namespace
}  // namespace linserve::server

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  static auto* const server = new linserve::server::FuzzedServer;
  const std::string_view input(data, size);
  const size_t end = std::min(input.find('\n'), size);
  server->Try(std::string(input.substr(0, end)), input.substr(std::min(end + 1, size)));
  return 0;
}
