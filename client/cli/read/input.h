#pragma once

#include <iconv.h>
#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace linserve::cli {

// The bytes of a file or of standard input, unzipped and in UTF-8, through a sliding window.
class Input {
 public:
  // The longest line or record.
  static constexpr size_t kMaxRecordBytes = size_t{16} << 20;

  Input(const std::string& path, const std::string& encoding, size_t block_bytes);

  // The bytes that have been read and not consumed. They stay in place until the next Extend.
  std::string_view window() const { return std::string_view(buffer_).substr(start_); }
  void Consume(size_t bytes, int64_t line_breaks) {
    start_ += bytes;
    line_ += line_breaks;
  }
  // Adds to the window. False at the end of the input.
  bool Extend();
  bool ended() const { return ended_; }

  // Consumes the next line and returns it without its line end, which is LF, CRLF or CR.
  std::optional<std::string_view> NextLine();
  // The line that the window starts in, counted from 1.
  int64_t line() const { return line_; }

  // Returns to the start. A pipe is replayed from memory, so stop reading ahead once
  // `can_read_ahead` is false, and call StopReplaying before reading it to the end.
  void Rewind();
  bool can_read_ahead() const;
  void StopReplaying() { replaying_ = false; }

  // The share of a regular file that has been read.
  std::optional<double> fraction_read() const;

  // For messages: the path, and the path with a line.
  const std::string& name() const { return name_; }
  std::string Where(int64_t line) const;
  // Fails, naming the line and --encoding, unless the bytes are text.
  void RequireText(std::string_view bytes, int64_t line) const;

 private:
  size_t ReadBlock(std::string& onto, size_t bytes);
  void Decode(bool at_end);
  void SkipByteOrderMark();

  std::string name_;
  std::string encoding_;
  std::string_view other_format_;  // what to say of a file whose first bytes show it is no text
  size_t block_bytes_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, &gzclose};
  std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> decoder_{nullptr, &iconv_close};
  int64_t file_bytes_ = 0;  // 0 unless the file is regular
  bool replaying_ = false;
  bool ended_ = false;
  std::string undecoded_;
  std::string buffer_;
  size_t start_ = 0;
  int64_t line_ = 1;
};

}  // namespace linserve::cli
