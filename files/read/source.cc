#include "files/read/source.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {

Source OpenPath(const std::string& path) {
  Source source{.name = path == "-" ? "standard input" : Printable(path)};
  FILE* const opened = path == "-" ? stdin : std::fopen(path.c_str(), "rbe");
  if (opened == nullptr) Fail("cannot open {}: {}", source.name, std::strerror(errno));
  const std::shared_ptr<FILE> file(opened, [](FILE* own) { own == stdin || std::fclose(own); });
  source.read = [file, name = source.name](char* to, size_t room) {
    const size_t bytes = std::fread(to, 1, room, file.get());
    if (std::ferror(file.get()) != 0) Fail("cannot read {}: {}", name, std::strerror(errno));
    return bytes;
  };
  struct stat status {};
  if (fstat(fileno(opened), &status) == 0 && S_ISREG(status.st_mode)) {
    source.bytes = status.st_size;
    source.rewind = [file, start = ftello(opened)] { fseeko(file.get(), start, SEEK_SET); };
  }
  return source;
}

}  // namespace linserve::files
