#include <arpa/inet.h>
#include <sys/socket.h>

#include <chrono>
#include <future>
#include <memory>
#include <regex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <grpcpp/grpcpp.h>

#include "linserve/v1/prediction.pb.h"
#include "server/http/connection.h"
#include "server/http/http_server.h"
#include "server/http/route.h"
#include "server/inference/inference_methods.h"
#include "server/net/call_threads.h"
#include "server/registry/sqlite_store.h"
#include "server/rpc/blocking_stream.h"
#include "tests/harness/files.h"
#include "tests/harness/json_message.h"
#include "tests/server/support.h"

// The HTTP listener and the streams in this process, so that ThreadSanitizer sees them at work.
namespace linserve::server {
namespace {

constexpr const char* kQuestion = R"({"model": "m", "rows": [{"x": 1}]})";

// Stands in for gRPC under a stream. Debian's gRPC is not instrumented, so to ThreadSanitizer each
// hand-over between its threads looks like a race.
class StreamPeer : public grpc::ServerCallbackReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

  StreamPeer(Reactor* reactor, const Message& message, int count)
      : reactor_(reactor), message_(message), left_(count) {
    BindReactor(reactor);
  }

  // The number of replies, once the stream has ended well.
  int AwaitEnd() { return ended_.get_future().get(); }

  void Read(grpc::ByteBuffer* bytes) override {
    events_.Run([this, bytes] {
      *bytes = SerializeMessage(message_).value();
      reactor_->OnReadDone(left_-- > 0);
    });
  }
  void Write(const grpc::ByteBuffer* bytes, grpc::WriteOptions /*options*/) override {
    events_.Run([this, bytes] {
      replies_ += bytes->Length() > 0;
      reactor_->OnWriteDone(true);
    });
  }
  void Finish(grpc::Status status) override {
    events_.Run([this, ok = status.ok()] {
      reactor_->OnDone();
      ended_.set_value(ok ? replies_ : -1);
    });
  }

 private:
  void SendInitialMetadata() override {}
  void WriteAndFinish(const grpc::ByteBuffer*, grpc::WriteOptions, grpc::Status) override {}
  void CallOnDone() override {}
  grpc::internal::ServerReactor* reactor() override { return reactor_; }
#if defined(GRPC_CPP_VERSION_MINOR) && GRPC_CPP_VERSION_MINOR >= 60
  grpc_call* call() override { return nullptr; }
#endif

  Reactor* reactor_;
  const Message& message_;
  int left_;
  int replies_ = 0;
  std::promise<int> ended_;
  CallThreads events_{1};
};

class Transports : public testing::Test {
 protected:
  Transports() { registry_->Add(LineModel(2), {"m", {"default"}}).value(); }

  void CallOverHttp() const {
    const std::string text = http_->address();
    const sockaddr_in address{
        AF_INET, htons(std::stoi(text.substr(text.find(':') + 1))), {htonl(INADDR_LOOPBACK)}};
    const int socket = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    Connection connection(socket, "");
    ASSERT_EQ(connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
    const std::string body = kQuestion + std::string(300'000, ' ');  // which needs a turn
    connection.Send(fmt::format("POST /{}/Predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: "
                                "application/json\r\nContent-Length: {}\r\n\r\n{}GET /metrics "
                                "HTTP/1.0\r\n\r\n",
                                kServiceName, body.size(), body),
                    std::chrono::minutes(2));
    while (connection.Receive(After(std::chrono::minutes(2)))) continue;
    EXPECT_THAT(
        std::string(connection.received()),
        testing::AllOf(testing::HasSubstr("values"), testing::HasSubstr("linserve_store_up")));
  }

  void CallOverAStream() {
    v1::PredictStreamRequest question;
    *question.mutable_request() = harness::FromJson<v1::PredictRequest>(kQuestion);
    const Method& method = *FindMethod(methods_, kServiceName, "PredictStream");
    grpc::CallbackServerContext context;
    auto* stream = new BlockingStream(method, backend_, &context);
    StreamPeer peer(stream, question, 5);
    std::jthread progress([&] { stream->Offer(v1::PredictStreamResponse()); });
    EXPECT_TRUE(gate_.Enter(method, stream->call()).ok());
    const absl::Status status = method.stream(stream->call(), *stream);
    progress.join();
    stream->Close(gate_.Leave(method, stream->call(), status));
    EXPECT_EQ(peer.AwaitEnd(), 5);
  }

  const harness::TempDir folder_;
  const ServerLimits limits_{.drift_window_seconds = 1 << 30, .memory = size_t{1} << 30};
  Capacity capacity_{limits_.memory, limits_.message_bytes, 1};
  const std::unique_ptr<Registry> registry_ =
      Registry::Open(OpenSqliteStore(folder_.path()).value(), 1).value();
  TrainingPool pool_{TrainingPool::Options{}};
  Backend backend_{limits_, *registry_, capacity_, capacity_.memory, pool_, pool_};
  const std::vector<Method> methods_ = Methods(backend_);
  const Gate gate_{nullptr};
  const ListenAddress any_port_ = ListenAddress::Resolve("127.0.0.1:0", "").value();
  const std::unique_ptr<HttpServer> http_ =
      HttpServer::Start({any_port_}, methods_, gate_, backend_).value();
};

// The paths of the strings that look like a model's name, in a request or in the one that it wraps.
std::vector<std::string> ModelLikeFields(const google::protobuf::Descriptor& request,
                                         const std::string& prefix = "") {
  const std::regex model_like("names?|like|source|shadow|update|.*(model|candidate)s?(_name)?");
  std::vector<std::string> paths;
  for (int i = 0; i < request.field_count(); ++i) {
    const google::protobuf::FieldDescriptor& field = *request.field(i);
    const std::string name(field.name());
    if (field.type() == field.TYPE_STRING && std::regex_match(name, model_like)) {
      paths.push_back(prefix + name);
    } else if (field.message_type() && field.message_type()->name().ends_with("Request")) {
      const auto inner = ModelLikeFields(*field.message_type(), prefix + name + ".");
      paths.insert(paths.end(), inner.begin(), inner.end());
    }
  }
  return paths;
}

TEST_F(Transports, EveryCallDeclaresTheFieldsThatNameAModel) {
  std::vector<Method> methods = methods_;
  AddInferenceMethods(backend_, methods);
  const std::set<std::string> of_no_model = {"ComputePass", "ServerLive", "ServerReady",
                                             "ServerMetadata"};
  for (const char* name : {kServiceName, kInferenceServiceName}) {
    const auto* service =
        google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(name);
    ASSERT_NE(service, nullptr);
    for (int i = 0; i < service->method_count(); ++i) {
      const google::protobuf::MethodDescriptor& rpc = *service->method(i);
      SCOPED_TRACE(rpc.name());
      const Method* method = FindMethod(methods, name, rpc.name());
      ASSERT_NE(method, nullptr);
      std::vector<std::string> declared;
      for (const ModelField& field : method->model_fields) declared.push_back(field.path);
      EXPECT_EQ(declared.empty(), of_no_model.contains(method->name));
      EXPECT_THAT(declared, testing::UnorderedElementsAreArray(ModelLikeFields(*rpc.input_type())));
    }
  }
}

TEST_F(Transports, ConcurrentStreamsCallsAndConnectionsAreAnsweredAndGiveAllBack) {
  CallOverAStream();
  const size_t traffic_window = capacity_.memory.used();
  EXPECT_LT(traffic_window, 1000);
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([this] {
        for (int i = 0; i < 6; ++i) {
          CallOverAStream();
          CallOverHttp();
        }
      });
    }
  }
  http_->AwaitCalls(After(std::chrono::minutes(2)));
  EXPECT_EQ(capacity_.memory.used(), traffic_window);
}

}  // namespace
}  // namespace linserve::server
