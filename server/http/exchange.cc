// Boost.Beast's parser finds the requests in a connection's bytes, as RFC 9112 has them.

#include "server/http/exchange.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "server/http/inflater.h"

namespace linserve::server {
namespace {

namespace http = boost::beast::http;

constexpr size_t kLongestHead = size_t{16} << 10;
// Chunk sizes and compressed data that may arrive without giving one byte of the body.
constexpr size_t kLongestFraming = size_t{64} << 10;
constexpr size_t kLargestJoinedWrite = size_t{16} << 10;
constexpr std::chrono::seconds kLingerTime(5);

std::string TextOf(boost::beast::string_view view) { return {view.data(), view.size()}; }

std::string PercentDecoded(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool escape = text[i] == '%' && i + 2 < text.size() &&
                        absl::ascii_isxdigit(text[i + 1]) && absl::ascii_isxdigit(text[i + 2]);
    decoded += escape
                   ? static_cast<char>(std::stoi(std::string(text.substr(i + 1, 2)), nullptr, 16))
                   : text[i];
    if (escape) i += 2;
  }
  return decoded;
}

// One request and its reply.
class Exchange {
 public:
  Exchange(Connection& connection, std::chrono::seconds patience)
      : connection_(connection), patience_(patience) {
    parser_.header_limit(kLongestHead);
    parser_.body_limit(std::numeric_limits<uint64_t>::max());  // the receiver has the limit
  }

  const HttpRequest& request() const { return request_; }

  // The status to refuse the request with, or 200. It is 0 if no request will come.
  int ReadHead() {
    if (connection_.received().empty() && !connection_.Receive(After(patience_))) return 0;
    const Deadline deadline = After(kHeadTimeout);
    for (size_t skipped = 0;;) {
      // Some clients send an empty line after a body.
      for (; connection_.received().starts_with("\r\n"); skipped += 2) connection_.Consume(2);
      const std::string_view start = connection_.received().substr(0, kLongestHead);
      if (const size_t end = start.find("\r\n\r\n"); end != std::string_view::npos) {
        return Parse(end + 4) || !parser_.is_header_done() ? 400 : Adopt();
      }
      // Neither a TLS greeting nor a head whose lines end in a bare LF is worth a wait.
      if (!start.empty() && start != "\r" && !absl::ascii_isupper(start.front())) return 400;
      if (start.find("\n\n") != std::string_view::npos) return 400;
      if (skipped + start.size() >= kLongestHead) return 431;
      if (!connection_.Receive(deadline)) return 0;
    }
  }

  // Whether the connection can carry another request. It cannot after a body that nobody read.
  bool Reply(const HttpReply& reply) {
    const bool reusable = keep_alive_ && parser_.is_done();
    std::string bytes = fmt::format(
        "HTTP/1.1 {} {}\r\nDate: {}\r\nConnection: {}\r\nContent-Length: {}\r\nContent-Type: {}\r\n"
        "X-Content-Type-Options: nosniff\r\n",
        reply.status, TextOf(http::obsolete_reason(static_cast<http::status>(reply.status))),
        Date(), reusable ? "keep-alive" : "close", reply.body.size(), reply.content_type);
    for (const auto& [name, value] : reply.headers) bytes += fmt::format("{}: {}\r\n", name, value);
    bytes += "\r\n";
    std::string_view body = reply.body;
    if (head_only_) body = {};
    if (body.size() <= kLargestJoinedWrite) bytes += std::exchange(body, {});
    return connection_.Send(bytes, patience_) && connection_.Send(body, patience_) && reusable;
  }

 private:
  static const std::string& Date() {
    thread_local int64_t second = 0;
    thread_local std::string text;
    const absl::Time now = absl::Now();
    if (std::exchange(second, absl::ToUnixSeconds(now)) != absl::ToUnixSeconds(now)) {
      text = absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", now, absl::UTCTimeZone());
    }
    return text;
  }

  // Gives the parser up to `most` of the bytes that have come.
  boost::beast::error_code Parse(size_t most) {
    const std::string_view bytes = connection_.received().substr(0, most);
    boost::beast::error_code error;
    connection_.Consume(parser_.put(boost::asio::buffer(bytes.data(), bytes.size()), error));
    return error;
  }

  int Adopt() {
    const auto& head = parser_.get();
    for (const auto& field : head) {
      const auto [entry, added] = request_.headers.try_emplace(
          absl::AsciiStrToLower(TextOf(field.name_string())), TextOf(field.value()));
      if (!added) entry->second += ", " + TextOf(field.value());
    }
    const size_t hosts = head.count(http::field::host);
    if (hosts > 1 || (hosts == 0 && head.version() >= 11)) return 400;
    // Where a proxy could see another end of the body than we do, there is no answer.
    const std::string length(request_.Header("content-length"));
    if (!std::ranges::all_of(length, absl::ascii_isdigit)) return 400;
    if (request_.headers.contains("transfer-encoding") &&
        (Lowered("transfer-encoding") != "chunked" || !length.empty() || head.version() < 11)) {
      return 400;
    }
    head_only_ = head.method() == http::verb::head;
    keep_alive_ = parser_.keep_alive();
    request_.verb = head_only_ ? "GET" : TextOf(head.method_string());
    request_.declared_bytes = parser_.content_length().value_or(0);
    request_.read_body = std::bind_front(&Exchange::ReadBody, this);
    request_.next_piece = std::bind_front(&Exchange::NextPiece, this);
    AdoptTarget(TextOf(head.target()));
    return 200;
  }

  // In a target such as http://host/path, the host takes the place of the header.
  void AdoptTarget(std::string target) {
    if (absl::StartsWithIgnoreCase(target, "http://") ||
        absl::StartsWithIgnoreCase(target, "https://")) {
      const size_t host = target.find("//") + 2;
      const size_t path = std::min(target.find_first_of("/?", host), target.size());
      request_.headers["host"] = target.substr(host, path - host);
      target.erase(0, path);
    }
    const size_t mark = std::min(target.find('?'), target.size());
    request_.path = PercentDecoded(std::string_view(target).substr(0, mark));
    if (mark == target.size()) return;
    const std::string query = absl::StrReplaceAll(target.substr(mark + 1), {{"+", " "}});
    for (const absl::string_view part : absl::StrSplit(query, '&', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> pair =
          absl::StrSplit(part, absl::MaxSplits('=', 1));
      request_.query.emplace_back(PercentDecoded(pair.first), PercentDecoded(pair.second));
    }
  }

  std::string Lowered(const char* header) const {
    return absl::AsciiStrToLower(std::string(request_.Header(header)));
  }

  absl::Status ReadBody(HttpRequest::Receiver receiver) {
    const std::string coding = Lowered("content-encoding");
    std::optional<Inflater> inflater;
    if (coding == "gzip" || coding == "deflate") {
      inflater.emplace();
    } else if (!coding.empty() && coding != "identity") {
      return absl::UnimplementedError("Content-Encoding must be gzip, deflate or identity");
    }
    if (parser_.is_done()) return absl::OkStatus();
    const bool keep_alive = std::exchange(keep_alive_, false);  // unless the whole body is good
    size_t fruitless = 0;
    const auto deliver = [&](std::string_view piece) {
      if (!piece.empty()) fruitless = 0;
      return receiver(piece);
    };
    while (true) {
      ASSIGN_OR_RETURN(const std::string_view piece, NextPiece());
      if (piece.empty()) break;
      fruitless += piece.size();
      RETURN_IF_ERROR(inflater ? inflater->Feed(piece, deliver) : deliver(piece));
      if (fruitless > kLongestFraming) return Malformed();
    }
    if (inflater && !inflater->complete()) return Malformed();
    keep_alive_ = keep_alive;
    return absl::OkStatus();
  }

  absl::StatusOr<std::string_view> NextPiece() {
    // Only now, so that a caller who is refused need not send the body.
    if (!std::exchange(body_begun_, true) && !parser_.is_done() &&
        Lowered("expect") == "100-continue" && parser_.get().version() >= 11) {
      connection_.Send("HTTP/1.1 100 Continue\r\n\r\n", patience_);
    }
    for (size_t framing = 0; !parser_.is_done();) {
      auto& body = parser_.get().body();
      body.data = piece_.data();
      body.size = piece_.size();
      const size_t before = connection_.received().size();
      const auto error = before == 0 ? http::error::need_more : Parse(kLongestHead);
      const bool starved = error == http::error::need_more && before < kLongestHead;
      if (error && !starved) return Malformed();
      if (body.size < piece_.size())
        return std::string_view(piece_.data(), piece_.size() - body.size);
      framing += before - connection_.received().size();
      if (framing > kLongestFraming) return Malformed();
      if (starved) RETURN_IF_ERROR(ReceiveMore());
    }
    return std::string_view();
  }

  absl::Status ReceiveMore() {
    const Deadline deadline = After(patience_);
    if (connection_.Receive(deadline)) return absl::OkStatus();
    if (std::chrono::steady_clock::now() < deadline) return Malformed();
    return absl::DeadlineExceededError(fmt::format(
        "nothing of the body came for {} s, which is --stream-idle-seconds", patience_.count()));
  }

  static absl::Status Malformed() {
    return InvalidArgument("the body is cut short, or its chunks are malformed");
  }

  Connection& connection_;
  const std::chrono::seconds patience_;
  http::request_parser<http::buffer_body> parser_;
  HttpRequest request_;
  bool head_only_ = false;
  bool keep_alive_ = false;
  bool body_begun_ = false;
  std::array<char, kLongestHead> piece_;
};

}  // namespace

std::string HttpRequest::MediaType() const {
  const std::string_view header = Header("content-type");
  return absl::AsciiStrToLower(std::string(header.substr(0, header.find_first_of("; "))));
}

void Conversation::Run(Connection& connection) const {
  for (bool reusable = true; reusable;) {
    Exchange exchange(connection, patience);
    const int status = exchange.ReadHead();
    if (status == 0) return;
    reusable =
        exchange.Reply(status == 200 ? answer(exchange.request())
                                     : HttpReply{.status = status, .content_type = "text/plain"});
    replied();
  }
  connection.Linger(After(kLingerTime));
}

}  // namespace linserve::server
