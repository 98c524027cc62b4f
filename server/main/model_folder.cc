#include "server/main/model_folder.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <map>
#include <string>
#include <system_error>
#include <utility>

#include "server/codec/model_json.h"
#include "server/log/log.h"
#include "server/registry/model_ref.h"

namespace linserve::server {
namespace {

using FilesByModel = std::map<std::string, std::filesystem::path>;

absl::StatusOr<FilesByModel> ListModelFiles(const std::filesystem::path& folder) {
  FilesByModel files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::filesystem::path& path = entry.path();
    // Kubernetes keeps its own files in a mounted folder under such names.
    if (path.filename().string().starts_with('.')) continue;
    if (path.extension() != ".model" && path.extension() != ".json") {
      Log(LogLevel::kWarning, "not named NAME.model or NAME.json, so not served",
          {{"file", path.string()}});
    } else if (const auto [other, added] = files.emplace(path.stem(), path); !added) {
      return InvalidArgument("{} and {} name the same model; keep one", other->second.string(),
                             path.string());
    }
  }
  if (error) return InvalidArgument("cannot read {}: {}", folder.string(), error.message());
  if (!files.empty()) return files;
  return InvalidArgument("{} has no file named NAME.model or NAME.json; check --models",
                         folder.string());
}

absl::StatusOr<StoredModel> ReadModelFile(const std::filesystem::path& path, const Limits& limits) {
  std::error_code error;
  const size_t bytes = std::filesystem::file_size(path, error);
  if (error) return InvalidArgument("cannot read {}: {}", path.string(), error.message());
  if (bytes > kLargestModelFile) {
    return ResourceExhausted("{} is larger than a model's {} bytes", path.string(),
                             kLargestModelFile);
  }
  std::string file(bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).read(file.data(), std::ssize(file))) {
    return InvalidArgument("cannot read {}: {}", path.string(), std::strerror(errno));
  }
  return DecodeImport(file, path.string(), limits);
}

absl::Status RefuseAsReadOnly() {
  return absl::FailedPreconditionError(
      "this server is read-only: it serves the files in its --models folder");
}

}  // namespace

absl::Status LoadModelFolder(const std::filesystem::path& folder, const Limits& limits,
                             Registry& registry) {
  ASSIGN_OR_RETURN(const FilesByModel files, ListModelFiles(folder));
  for (const auto& [name, path] : files) {
    if (const absl::Status named = CheckModelName(name); !named.ok()) {
      return InvalidArgument("rename {}: {}", path.string(), std::string(named.message()));
    }
    ASSIGN_OR_RETURN(StoredModel stored, ReadModelFile(path, limits));
    const Publication publication{
        .name = name, .aliases = {std::string(kDefaultAlias)}, .cause = MoveCause::kImport};
    RETURN_IF_ERROR(registry.Add(std::move(stored), publication).status());
  }
  return absl::OkStatus();
}

void MakeReadOnly(std::vector<Method>& methods) {
  for (Method& method : methods) {
    if (method.reads() || method.name == "ExportModel") continue;
    if (method.stream) method.stream = [](Call&, Stream&) { return RefuseAsReadOnly(); };
    if (method.unary) {
      method.unary = [](Call&, const Message&, Message*) { return RefuseAsReadOnly(); };
    }
  }
}

}  // namespace linserve::server
