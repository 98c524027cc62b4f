#include "files/read/input.h"

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// Formats that people often take for tables that can be read here.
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
  // A suffix such as //IGNORE would drop bytes in silence.
  if (encoding.find('/') == std::string::npos) {
    iconv_t decoder = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<intptr_t>(decoder) != -1) return decoder;
  }
  Fail(Flaw("the encoding {} is unknown", Quoted(encoding))
           .Try("name one that `iconv -l` lists", FileOption("encoding")));
}

}  // namespace

Input::Input(Source source, std::string encoding, size_t block_bytes)
    : source_(std::move(source)),
      encoding_(std::move(encoding)),
      block_bytes_(block_bytes),
      replaying_(!source_.rewind) {
  Begin();
  SkipByteOrderMark();
  other_format_ = OtherFormat(window());
}

void Input::Begin() {
  if (!encoding_.empty()) decoder_.reset(OpenDecoder(encoding_));
  position_ = inflated_bytes_ = 0;
  holds_start_ = true;
  ended_ = member_ended_ = false;
  for (std::string* bytes : {&zipped_, &undecoded_, &buffer_}) bytes->clear();
  ReadSource(zipped_, kGzipMagic.size());
  inflating_.reset();
  if (zipped_ != kGzipMagic) return (decoder_ ? undecoded_ : buffer_).swap(zipped_);
  constexpr int kGzipWrapper = 16;
  if (inflateInit2(&zip_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  inflating_.reset(&zip_);
  zip_.next_in = reinterpret_cast<Bytef*>(zipped_.data());
  zip_.avail_in = zipped_.size();
}

size_t Input::ReadSource(std::string& onto, size_t bytes) {
  const size_t old_size = onto.size();
  onto.resize(old_size + bytes);
  char* const to = onto.data() + old_size;
  const auto unread = replay_.begin() + (replaying_ ? position_ : 0);
  const size_t replayed = std::min<size_t>(bytes, replay_.end() - unread);
  std::copy(unread, unread + replayed, to);
  size_t filled = replayed;
  for (size_t more = 1; more > 0 && filled < bytes; filled += more) {
    more = source_.read(to + filled, bytes - filled);
  }
  if (replaying_) {
    replay_.insert(replay_.end(), to + replayed, to + filled);
  } else {
    replay_.erase(unread, unread + replayed);
  }
  position_ += filled;
  onto.resize(old_size + filled);
  return filled;
}

size_t Input::Inflate(std::string& onto) {
  constexpr size_t kZippedBlock = size_t{64} << 10;
  constexpr size_t kAllowance = size_t{16} << 20;
  const size_t old_size = onto.size();
  onto.resize(old_size + block_bytes_);
  zip_.next_out = reinterpret_cast<Bytef*>(onto.data() + old_size);
  zip_.avail_out = block_bytes_;
  while (zip_.avail_out > 0) {
    if (zip_.avail_in == 0) {
      BeginStep();
      zipped_.clear();
      zip_.avail_in = ReadSource(zipped_, kZippedBlock);
      zip_.next_in = reinterpret_cast<Bytef*>(zipped_.data());
    }
    if (member_ended_) {  // gzip files may be joined, or padded with zeros
      if (zip_.avail_in == 0 || *zip_.next_in == 0) break;
      inflateReset(&zip_);
    }
    const int result = inflate(&zip_, Z_NO_FLUSH);
    member_ended_ = result == Z_STREAM_END;
    if (result != Z_OK && !member_ended_) Fail("{} is a damaged or incomplete gzip file", name());
  }
  onto.resize(onto.size() - zip_.avail_out);
  inflated_bytes_ += onto.size() - old_size;
  if (inflated_bytes_ > kAllowance + kMaxExpansion * (position_ - zip_.avail_in)) {
    throw LimitFailure(fmt::format("{} expands to over {} times its size. Unzip it first.", name(),
                                   kMaxExpansion));
  }
  return onto.size() - old_size;
}

void Input::Decode() {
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
    if (cause == EILSEQ || (cause == EINVAL && ended_)) {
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
    throw LimitFailure(
        fmt::format("{}: a row is longer than {} MiB. Is a quotation mark left open?", Where(line_),
                    kMaxRecordBytes >> 20));
  }
  holds_start_ &= start_ == 0;
  buffer_.erase(0, std::exchange(start_, 0));
  while (window().size() == held && !ended_) {
    BeginStep();
    std::string& onto = decoder_ ? undecoded_ : buffer_;
    ended_ = (inflating_ ? Inflate(onto) : ReadSource(onto, block_bytes_)) < block_bytes_;
    if (decoder_) Decode();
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
  if (!holds_start_) {
    if (source_.rewind) source_.rewind();
    Begin();
  }
  start_ = 0;
  line_ = 1;
  SkipByteOrderMark();
}

bool Input::can_read_ahead() const { return !replaying_ || position_ < source_.replay_bytes; }

void Input::StopReplaying() {
  if (std::exchange(replaying_, false)) replay_.erase(replay_.begin(), replay_.begin() + position_);
}

void Input::BeginStep() const {
  if (!source_.before_step) return;
  // A block is held in two batches of rows, with a view of each cell, and in two chunks. A longer
  // row is only copied.
  const size_t text = std::max(buffer_.size(), std::min(position_, block_bytes_));
  source_.before_step(held_ + replay_.size() + 2 * block_bytes_ + 6 * text +
                      16 * std::min(text, block_bytes_));
}

std::optional<double> Input::fraction_read() const {
  if (source_.bytes == 0) return std::nullopt;
  return static_cast<double>(position_) / static_cast<double>(source_.bytes);
}

std::string Input::Where(int64_t line) const { return fmt::format("{}, line {}", name(), line); }

std::string Input::Cite(int64_t line, std::string_view column, std::string_view cell) const {
  return fmt::format("{}, column {}: {}", Where(line), Quoted(column), Quoted(cell));
}

void Input::RequireWidth(size_t columns, int64_t line) const {
  if (columns <= source_.max_columns) return;
  throw LimitFailure(
      fmt::format("{}: there are more than {} columns", Where(line), source_.max_columns));
}

void Input::RequireText(std::string_view bytes, int64_t line) const {
  if (IsText(bytes)) return;
  if (!other_format_.empty()) Fail("{} is {}.", name(), other_format_);
  Fail(
      Flaw("{}: {} not {} text", Where(line),
           bytes.find('\0') == bytes.npos ? "these bytes are" : "a NUL byte is",
           encoding_.empty() ? "UTF-8" : Printable(encoding_))
          .Try("name the file's encoding, such as windows-1252 or utf-16", FileOption("encoding")));
}

}  // namespace linserve::files
