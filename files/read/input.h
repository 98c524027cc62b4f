#pragma once

#include <iconv.h>
#include <zlib.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "files/read/source.h"

namespace linserve::files {

// The bytes of a source, unzipped and in UTF-8, through a sliding window.
class Input {
 public:
  // The longest line or record.
  static constexpr size_t kMaxRecordBytes = size_t{16} << 20;
  // Beyond a first allowance, gzip may expand so many times. A table of 5,000 one-hot columns
  // expands about 350 times, and one byte repeated 1,030 times.
  static constexpr size_t kMaxExpansion = 500;

  Input(Source source, std::string encoding, size_t block_bytes);
  const Source& source() const { return source_; }

  // The bytes that have been read and not consumed. They stay in place until the next Extend.
  std::string_view window() const { return std::string_view(buffer_).substr(start_); }
  void Consume(size_t bytes, int64_t line_breaks) {
    start_ += bytes;
    line_ += line_breaks;
  }
  std::string_view just_consumed(size_t bytes) const {
    return std::string_view(buffer_).substr(start_ - bytes, bytes);
  }
  // Adds to the window. False at the end of the input.
  bool Extend();
  bool ended() const { return ended_; }

  // Consumes the next line and returns it without its line end, which is LF, CRLF or CR.
  std::optional<std::string_view> NextLine();
  // The line that the window starts in, counted from 1.
  int64_t line() const { return line_; }

  // Returns to the start. A source that cannot rewind is replayed from memory, so stop reading
  // ahead once `can_read_ahead` is false, and call StopReplaying before reading it to the end.
  void Rewind();
  bool can_read_ahead() const;
  void StopReplaying();

  // Tells the source what the reader holds, before a step of work. Any thread may add to that.
  void BeginStep() const;
  void Hold(size_t bytes) const { held_ += bytes; }

  // The share of a regular file that has been read.
  std::optional<double> fraction_read() const;

  // For messages: the name, and the name with a line.
  const std::string& name() const { return source_.name; }
  std::string Where(int64_t line) const;
  // The start of a message about a cell.
  std::string Cite(int64_t line, std::string_view column, std::string_view cell) const;
  // Fails if a table of so many columns is past the limit.
  void RequireWidth(size_t columns, int64_t line) const;
  // Fails, naming the line, unless the bytes are text.
  void RequireText(std::string_view bytes, int64_t line) const;

 private:
  // These append so many bytes of the source, and a block of the unzipped file. Fewer mean the end.
  size_t ReadSource(std::string& onto, size_t bytes);
  size_t Inflate(std::string& onto);
  void Decode();
  void Begin();
  void SkipByteOrderMark();

  Source source_;
  std::string encoding_;
  std::string_view other_format_;  // what to say of a file whose first bytes show it is no text
  size_t block_bytes_;
  mutable std::atomic<size_t> held_ = 0;

  bool replaying_;
  std::deque<char> replay_;  // while replaying, from the source's first byte; then what is unread
  size_t position_ = 0;      // in the source

  z_stream zip_{};
  std::unique_ptr<z_stream, int (*)(z_streamp)> inflating_{nullptr, &inflateEnd};
  std::string zipped_;
  bool member_ended_ = false;
  size_t inflated_bytes_ = 0;
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> decoder_{nullptr, &iconv_close};

  bool holds_start_ = true;  // whether `buffer_` begins where the file does
  bool ended_ = false;
  std::string undecoded_;
  std::string buffer_;
  size_t start_ = 0;
  int64_t line_ = 1;
};

}  // namespace linserve::files
