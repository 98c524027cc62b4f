// The only file that sees cpp-httplib. Debian 12's release (0.11) bounds neither lines, headers,
// chunked bodies nor decompression, runs recursive regular expressions on the path and on Range,
// and goes on reading requests after a body that nobody read. So it gets no socket, only a metered
// stream, and it sees only the parts of a request that it needs to find the body.

#include "server/http/exchange.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <httplib.h>

#include "server/http/inflater.h"

namespace linserve::server {
namespace {

constexpr size_t kLongestHead = size_t{16} << 10;
// Chunk sizes and compressed data that may arrive without giving one byte of the body.
constexpr size_t kLongestFraming = size_t{64} << 10;
constexpr size_t kLargestJoinedWrite = size_t{16} << 10;
constexpr std::chrono::seconds kLingerTime(5);
constexpr std::string_view kEndOfHead = "\r\n\r\n";

// The library would parse Range, which no route honours, and undo %XX in the values of headers.
std::string DefusedHead(std::string_view head) {
  const size_t first_line = head.find('\n') + 1;
  std::string defused(head.substr(0, first_line));
  const std::string fields(head.substr(first_line, head.size() - first_line - 1));
  for (const auto line : absl::StrSplit(fields, '\n')) {
    if (absl::StartsWithIgnoreCase(line, "range:")) continue;
    defused += absl::StrReplaceAll(line, {{"%", "%25"}}) + '\n';
  }
  return defused;
}

// One request's view of a connection.
class MeteredStream : public httplib::Stream {
 public:
  MeteredStream(Connection& connection, std::string head, std::chrono::seconds patience)
      : connection_(connection), head_(std::move(head)), patience_(patience) {}

  // Lets this many more bytes be read after the head.
  void Allow(size_t bytes) { allowance_ = bytes; }
  bool stalled() const { return stalled_; }
  bool broken() const { return broken_; }
  bool Flush() { return connection_.Send(std::exchange(unsent_, {}), patience_); }

  ssize_t read(char* bytes, size_t size) override {
    if (head_read_ < head_.size()) {
      size = head_.copy(bytes, size, head_read_);
      head_read_ += size;
      return static_cast<ssize_t>(size);
    }
    if (allowance_ == 0 || (connection_.received().empty() && !Receive())) {
      broken_ = true;
      return -1;
    }
    size = connection_.received().copy(bytes, std::min(size, allowance_));
    connection_.Consume(size);
    allowance_ -= size;
    return static_cast<ssize_t>(size);
  }

  ssize_t write(const char* bytes, size_t size) override {
    if (size <= kLargestJoinedWrite) {
      unsent_.append(bytes, size);
    } else if (!Flush() || !connection_.Send({bytes, size}, patience_)) {
      return -1;
    }
    return static_cast<ssize_t>(size);
  }

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

 private:
  bool Receive() {
    const Deadline deadline = After(patience_);
    if (connection_.Receive(deadline)) return true;
    stalled_ = std::chrono::steady_clock::now() >= deadline;
    return false;
  }

  Connection& connection_;
  const std::string head_;
  const std::chrono::seconds patience_;
  size_t head_read_ = 0;
  size_t allowance_ = 0;
  bool stalled_ = false;
  bool broken_ = false;
  std::string unsent_;
};

// Answers the requests of one connection.
class Responder : private httplib::Server {
 public:
  explicit Responder(const Conversation& conversation) : conversation_(conversation) {
    set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (request.method == "POST" && has_body_) return HandlerResponse::Unhandled;
      Answer(nullptr, response);
      return HandlerResponse::Handled;
    });
    Post("/", [this](const httplib::Request& /*request*/, httplib::Response& response,
                     const httplib::ContentReader& reader) { Answer(&reader, response); });
    set_post_routing_handler(
        [this](const httplib::Request& /*request*/, httplib::Response& response) {
          response.headers.erase("Keep-Alive");
          response.headers.erase("Connection");
          response.set_header("Connection", reusable_ && !last_ ? "keep-alive" : "close");
        });
  }

  // Whether the connection can carry another request.
  bool Exchange(MeteredStream& stream) {
    stream_ = &stream;
    reusable_ = false;
    const bool written =
        process_request(stream, false, last_, [this](httplib::Request& raw) { Adopt(raw); });
    return written && stream.Flush() && reusable_ && !last_;
  }

 private:
  void Adopt(httplib::Request& raw) {
    request_ = {raw.method == "HEAD" ? "GET" : raw.method, std::exchange(raw.path, "/")};
    for (const auto& [name, value] : std::exchange(raw.headers, {})) {
      const auto [entry, added] = request_.headers.try_emplace(absl::AsciiStrToLower(name), value);
      if (!added) entry->second += ", " + value;
    }
    has_body_ = true;
    framing_ = AdoptFraming(raw);
  }

  absl::Status AdoptFraming(httplib::Request& raw) {
    const auto lower = [&](const char* name) {
      return absl::AsciiStrToLower(std::string(request_.Header(name)));
    };
    const std::string length = lower("content-length");
    if (const std::string transfer = lower("transfer-encoding"); !transfer.empty()) {
      if (transfer != "chunked" || !length.empty()) {
        return InvalidArgument("send either Content-Length or 'Transfer-Encoding: chunked'");
      }
      raw.set_header("Transfer-Encoding", transfer);
    } else if (length.empty() || (std::ranges::all_of(length, absl::ascii_isdigit) &&
                                  absl::SimpleAtoi(length, &request_.declared_bytes))) {
      has_body_ = request_.declared_bytes > 0;
      raw.set_header("Content-Length", std::to_string(request_.declared_bytes));
    } else {
      return InvalidArgument("Content-Length must be one number");
    }
    const std::string coding = lower("content-encoding");
    compressed_ = coding == "gzip" || coding == "deflate";
    if (!compressed_ && !coding.empty() && coding != "identity") {
      return absl::UnimplementedError("Content-Encoding must be gzip, deflate or identity");
    }
    return absl::OkStatus();
  }

  absl::Status ReadBody(const httplib::ContentReader* reader, HttpRequest::Receiver receiver) {
    RETURN_IF_ERROR(framing_);
    if (reader == nullptr) return absl::OkStatus();
    // Only now, so that a caller who is refused need not send the body.
    if (absl::EqualsIgnoreCase(std::string(request_.Header("expect")), "100-continue")) {
      constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
      stream_->write(kContinue.data(), kContinue.size());
      stream_->Flush();
    }
    const auto deliver = [&](std::string_view piece) {
      if (!piece.empty()) stream_->Allow(kLongestFraming);
      return receiver(piece);
    };
    // The library's own decompression would accept a body that ends before its checksum.
    std::optional<Inflater> inflater;
    if (compressed_) inflater.emplace();
    absl::Status status;
    stream_->Allow(kLongestFraming);
    const bool whole = (*reader)([&](const char* bytes, size_t size) {
      status = inflater ? inflater->Feed({bytes, size}, deliver) : deliver({bytes, size});
      return status.ok();
    });
    RETURN_IF_ERROR(status);
    if (stream_->stalled()) {
      return absl::DeadlineExceededError(
          fmt::format("nothing of the body came for {} s, which is --stream-idle-seconds",
                      conversation_.patience.count()));
    }
    if (!whole || stream_->broken() || (inflater && !inflater->complete())) {
      return InvalidArgument("the body is cut short, or its chunks are malformed");
    }
    has_body_ = false;
    return absl::OkStatus();
  }

  void Answer(const httplib::ContentReader* reader, httplib::Response& response) {
    request_.read_body = std::bind_front(&Responder::ReadBody, this, reader);
    HttpReply reply = conversation_.answer(request_);
    reusable_ = !has_body_;
    response.status = reply.status;
    response.body = std::move(reply.body);
    response.headers = {reply.headers.begin(), reply.headers.end()};
    response.set_header("Content-Type", reply.content_type);
    response.set_header("X-Content-Type-Options", "nosniff");
  }

  const Conversation& conversation_;
  MeteredStream* stream_ = nullptr;
  HttpRequest request_;
  absl::Status framing_;
  bool has_body_ = false;  // that has not been read to its end
  bool compressed_ = false;
  bool reusable_ = false;
  bool last_ = false;
};

// The length of the head that starts what has been received, or 0 if there will be none.
size_t AwaitHead(Connection& connection, std::chrono::seconds patience) {
  if (connection.received().empty() && !connection.Receive(After(patience))) return 0;
  const Deadline deadline = After(kHeadTimeout);
  while (true) {
    const std::string_view start = connection.received().substr(0, kLongestHead);
    if (const size_t end = start.find(kEndOfHead); end != std::string_view::npos) {
      return end + kEndOfHead.size();
    }
    // What does not begin with a verb, such as a TLS greeting, is refused without a wait.
    const char* refusal = !absl::ascii_isupper(start.front()) ? "400 Bad Request"
                          : start.size() == kLongestHead ? "431 Request Header Fields Too Large"
                                                         : nullptr;
    if (refusal != nullptr) {
      connection.Send(
          fmt::format("HTTP/1.1 {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", refusal),
          patience);
      connection.Linger(After(kLingerTime));
      return 0;
    }
    if (!connection.Receive(deadline)) return 0;
  }
}

}  // namespace

void Conversation::Run(Connection& connection) const {
  Responder responder(*this);
  while (const size_t length = AwaitHead(connection, patience)) {
    MeteredStream stream(connection, DefusedHead(connection.received().substr(0, length)),
                         patience);
    connection.Consume(length);
    const bool reusable = responder.Exchange(stream);
    replied();
    if (!reusable) return connection.Linger(After(kLingerTime));
  }
}

}  // namespace linserve::server
