#pragma once

#include <functional>
#include <future>
#include <utility>

#include "client/cli/connection.h"

namespace linserve::cli {

// Writes each message of a stream while the caller prepares the next. Unless it is closed, it
// cancels the call, so the server never takes a broken-off upload for a whole one.
template <typename Request>
class Uploader {
 public:
  template <typename Stream>
  Uploader(Call& call, Stream& stream)
      : call_(call),
        write_([&stream](const Request& request) { return stream.Write(request); }),
        close_([&stream] { stream.WritesDone(); }) {}
  Uploader(const Uploader&) = delete;
  Uploader& operator=(const Uploader&) = delete;
  ~Uploader() {
    if (!closed_) call_.context()->TryCancel();
  }

  // False once the server has ended the call, whose status then says why.
  bool Send(Request request) {
    if (!Wait()) return false;
    in_flight_ = std::move(request);
    written_ = std::async(std::launch::async, [this] { return write_(in_flight_); });
    return true;
  }

  // Tells the server that the upload is whole.
  void Close() {
    if (Wait()) close_();
    closed_ = true;
  }

 private:
  bool Wait() {
    if (written_.valid()) open_ = written_.get();
    return open_;
  }

  Call& call_;
  std::function<bool(const Request&)> write_;
  std::function<void()> close_;
  bool open_ = true;
  bool closed_ = false;
  Request in_flight_;
  std::future<bool> written_;  // last, so that its thread ends before the rest is destroyed
};

}  // namespace linserve::cli
