#include "client/cli/read/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "client/cli/failure.h"
#include "client/cli/text/unicode.h"

namespace linserve::cli {
namespace {

constexpr size_t kMaxReplayBytes = size_t{30} << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Formats that people often take for tables that the command line reads.
std::string_view OtherFormat(std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"PAR1", "a Parquet file. Save it as CSV, or pass its path to the Python package"},
      {"ARROW1", "an Arrow file. Save it as CSV, or pass the table to the Python package"},
      {"PK\3\4", "a workbook or a zip archive. Save the sheet as CSV, or pipe in `unzip -p`"},
      {"\xd0\xcf\x11\xe0", "a workbook. Save the sheet as CSV"},
      {"SQLite format 3", "a SQLite database. Pipe in a query from `sqlite3 -header -csv`"},
      {"\x80\4\x95", "a Python pickle. Load it, and pass the table to the Python package"},
      {"\x80\5\x95", "a Python pickle. Load it, and pass the table to the Python package"},
      {"\x28\xb5\x2f\xfd", "compressed with Zstandard. Pipe it in from `zstdcat`"},
      {"\xfd\x37zXZ", "compressed with xz. Pipe it in from `xzcat`"},
      {"BZh", "compressed with bzip2. Pipe it in from `bzcat`"}};
  for (const auto& [signature, advice] : kSignatures) {
    if (start.starts_with(signature)) return advice;
  }
  return {};
}

iconv_t OpenDecoder(const std::string& encoding) {
  iconv_t decoder = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(decoder) == -1) {
    Fail("--encoding {} is unknown. `iconv -l` lists the encodings.", Quoted(encoding));
  }
  return decoder;
}

}  // namespace

Input::Input(const std::string& path, const std::string& encoding, size_t block_bytes)
    : name_(path == "-" ? "standard input" : Printable(path)),
      encoding_(encoding),
      block_bytes_(block_bytes) {
  if (!encoding.empty()) decoder_.reset(OpenDecoder(encoding));
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) Fail("cannot open {}: {}", name_, std::strerror(errno));
  file_.reset(gzdopen(descriptor, "rb"));
  if (file_ == nullptr) throw std::bad_alloc();
  gzbuffer(file_.get(), 1 << 16);
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) file_bytes_ = status.st_size;
  replaying_ = file_bytes_ == 0;
  SkipByteOrderMark();
  other_format_ = OtherFormat(window());
}

size_t Input::ReadBlock(std::string& onto, size_t bytes) {
  const size_t old_size = onto.size();
  onto.resize(old_size + bytes);
  const int read = gzread(file_.get(), onto.data() + old_size, bytes);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) Fail("cannot read {}: {}", name_, std::strerror(errno));
  if (error != Z_OK) Fail("{} is a damaged or incomplete gzip file", name_);
  onto.resize(old_size + read);
  return read;
}

void Input::Decode(bool at_end) {
  char* in = undecoded_.data();
  size_t in_left = undecoded_.size();
  for (bool more = true; more;) {
    char block[1 << 14];
    char* out = block;
    size_t out_left = sizeof block;
    const bool stopped = iconv(decoder_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX;
    const int cause = stopped ? errno : 0;
    buffer_.append(block, out);
    more = cause == E2BIG;
    if (cause == EILSEQ || (cause == EINVAL && at_end)) {
      buffer_ += '\xff';  // never text, so the reader that meets it names its line
      in_left = 0;
    }
  }
  undecoded_.erase(0, undecoded_.size() - in_left);
}

bool Input::Extend() {
  if (ended_) return false;
  const size_t held = window().size();
  if (held > kMaxRecordBytes) {
    Fail("{}: a row is longer than {} MiB. Is a quotation mark left open?", Where(line_),
         kMaxRecordBytes >> 20);
  }
  if (!replaying_) {
    buffer_.erase(0, start_);
    start_ = 0;
  }
  while (window().size() == held && !ended_) {
    ended_ = ReadBlock(decoder_ ? undecoded_ : buffer_, block_bytes_) == 0;
    if (decoder_) Decode(ended_);
  }
  return window().size() > held;
}

std::optional<std::string_view> Input::NextLine() {
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  size_t end = 0;
  do {
    const std::string_view bytes = window();
    end = std::find_if(bytes.begin() + end, bytes.end(), ends_line) - bytes.begin();
  } while (end + 1 >= window().size() && Extend());
  const std::string_view bytes = window();
  if (bytes.empty()) return std::nullopt;
  Consume(std::min(bytes.size(), end + (bytes.substr(end, 2) == "\r\n" ? 2 : 1)), 1);
  return bytes.substr(0, end);
}

void Input::SkipByteOrderMark() {
  while (window().size() < kByteOrderMark.size() && Extend()) {
  }
  if (window().starts_with(kByteOrderMark)) Consume(kByteOrderMark.size(), 0);
}

void Input::Rewind() {
  if (!replaying_) {
    if (gzrewind(file_.get()) != 0) Fail("cannot read {} a second time", name_);
    if (decoder_) decoder_.reset(OpenDecoder(encoding_));
    undecoded_.clear();
    buffer_.clear();
    ended_ = false;
  }
  start_ = 0;
  line_ = 1;
  SkipByteOrderMark();
}

bool Input::can_read_ahead() const { return !replaying_ || start_ < kMaxReplayBytes; }

std::optional<double> Input::fraction_read() const {
  if (file_bytes_ == 0) return std::nullopt;
  return static_cast<double>(gzoffset(file_.get())) / static_cast<double>(file_bytes_);
}

std::string Input::Where(int64_t line) const { return fmt::format("{}, line {}", name_, line); }

void Input::RequireText(std::string_view bytes, int64_t line) const {
  if (IsText(bytes)) return;
  if (!other_format_.empty()) Fail("{} is {}.", name_, other_format_);
  Fail(
      "{}: {} not {} text. Name the file's encoding with --encoding, such as "
      "windows-1252 or utf-16.",
      Where(line), bytes.find('\0') == bytes.npos ? "these bytes are" : "a NUL byte is",
      encoding_.empty() ? "UTF-8" : Printable(encoding_));
}

}  // namespace linserve::cli
