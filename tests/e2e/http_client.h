#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "tests/harness/test_server.h"

namespace linserve::e2e {

// The flags, and one that makes a server listen for HTTP on a free loopback port.
std::vector<std::string> WithHttp(std::vector<std::string> flags = {});
// HOST:PORT of that listener.
std::string HttpAddress(const harness::TestServer& server);

struct HttpAnswer {
  int status = 0;  // 0 if the connection ended instead
  std::string head;
  std::string body;

  nlohmann::json json() const { return nlohmann::json::parse(body); }
};

// A plain connection that sends exactly the bytes it is given.
class HttpConnection {
 public:
  explicit HttpConnection(const harness::TestServer& server);
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection();

  void Send(const std::string& bytes) const;
  HttpAnswer Receive();

 private:
  bool ReceiveMore();

  int socket_;
  std::string received_;
};

// `headers` are whole lines, each with its CRLF. Host is added unless they begin with it.
std::string GetText(const std::string& path, const std::string& headers = "");
std::string PostText(const std::string& path, const std::string& json,
                     const std::string& headers = "");
std::string MethodPath(const std::string& method);

// One request on a connection of its own.
HttpAnswer Ask(const harness::TestServer& server, const std::string& request);
HttpAnswer AskMethod(const harness::TestServer& server, const std::string& method,
                     const std::string& json, const std::string& headers = "");
// The value of a series on /metrics, such as `name{label="x"}`, or -1.
double Metric(const harness::TestServer& server, const std::string& series);

}  // namespace linserve::e2e
