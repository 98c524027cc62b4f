#include "tests/e2e/http_client.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>

#include <fmt/core.h>

namespace linserve::e2e {

std::vector<std::string> WithHttp(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--http-listen", "127.0.0.1:0"});
  return flags;
}

std::string HttpAddress(const harness::TestServer& server) {
  const std::string log = server.Log();
  const std::string key = R"("http_address":")";
  const size_t first = log.find(key);
  if (first == std::string::npos) throw std::runtime_error("the server has no HTTP: " + log);
  const std::string rest = log.substr(first + key.size());
  return rest.substr(0, rest.find('"'));
}

HttpConnection::HttpConnection(const harness::TestServer& server)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const std::string text = HttpAddress(server);
  const sockaddr_in address{
      AF_INET, htons(std::stoi(text.substr(text.find(':') + 1))), {htonl(INADDR_LOOPBACK)}};
  const timeval patience{.tv_sec = 120};
  setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
  if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
    close(socket_);
    throw std::runtime_error("cannot connect to " + text);
  }
}

HttpConnection::~HttpConnection() { close(socket_); }

void HttpConnection::Send(const std::string& bytes) const {
  send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

bool HttpConnection::ReceiveMore() {
  char bytes[16384];
  const ssize_t count = recv(socket_, bytes, sizeof(bytes), 0);
  if (count > 0) received_.append(bytes, count);
  return count > 0;
}

HttpAnswer HttpConnection::Receive() {
  while (received_.find("\r\n\r\n") == std::string::npos) {
    if (!ReceiveMore()) return {};
  }
  HttpAnswer answer{.head = received_.substr(0, received_.find("\r\n\r\n") + 4)};
  const std::string key = "\r\nContent-Length: ";
  const size_t at = answer.head.find(key);
  const size_t length =
      at == std::string::npos ? 0 : std::stoul(answer.head.substr(at + key.size()));
  while (received_.size() < answer.head.size() + length) {
    if (!ReceiveMore()) return {};
  }
  answer.status = std::stoi(answer.head.substr(answer.head.find(' ')));
  answer.body = received_.substr(answer.head.size(), length);
  received_.erase(0, answer.head.size() + length);
  return answer;
}

static std::string WithHost(const std::string& headers) {
  return headers.starts_with("Host:") ? headers : "Host: localhost\r\n" + headers;
}

std::string GetText(const std::string& path, const std::string& headers) {
  return fmt::format("GET {} HTTP/1.1\r\n{}\r\n", path, WithHost(headers));
}

std::string PostText(const std::string& path, const std::string& json, const std::string& headers) {
  return fmt::format(
      "POST {} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {}\r\n{}\r\n{}", path,
      json.size(), WithHost(headers), json);
}

std::string MethodPath(const std::string& method) { return "/linserve.v1.ModelService/" + method; }

HttpAnswer Ask(const harness::TestServer& server, const std::string& request) {
  HttpConnection connection(server);
  connection.Send(request);
  return connection.Receive();
}

HttpAnswer AskMethod(const harness::TestServer& server, const std::string& method,
                     const std::string& json, const std::string& headers) {
  return Ask(server, PostText(MethodPath(method), json, headers));
}

double Metric(const harness::TestServer& server, const std::string& series) {
  const std::string page = Ask(server, GetText("/metrics")).body;
  const size_t at = page.find('\n' + series + ' ');
  return at == std::string::npos ? -1 : std::stod(page.substr(at + series.size() + 2));
}

}  // namespace linserve::e2e
