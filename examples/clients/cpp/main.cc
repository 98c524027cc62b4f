// Trains a classifier and prints the probabilities of one row. ../README.md shows how to run it.
#include <grpcpp/create_channel.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "linserve/v1/service.grpc.pb.h"

namespace v1 = linserve::v1;

namespace {

void AddNumbers(v1::Table& table, const std::string& name, const std::vector<double>& cells) {
  v1::Column& column = *table.add_columns();
  column.set_name(name);
  column.mutable_numbers()->mutable_values()->Add(cells.begin(), cells.end());
}

void AddStrings(v1::Table& table, const std::string& name, const std::vector<std::string>& cells) {
  v1::Column& column = *table.add_columns();
  column.set_name(name);
  column.mutable_strings()->mutable_values()->Add(cells.begin(), cells.end());
}

void Check(const grpc::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.error_message().c_str());
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  const char* address = argc > 1 ? argv[1] : "localhost:50051";
  const auto client =
      v1::ModelService::NewStub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));

  v1::TrainRequest training;
  training.set_name("fruit");
  training.mutable_spec()->add_targets("kind");
  AddNumbers(*training.mutable_table(), "grams", {150, 170, 120, 110, 130, 100});
  AddStrings(*training.mutable_table(), "kind",
             {"apple", "apple", "apple", "lemon", "lemon", "lemon"});
  grpc::ClientContext training_call;
  v1::TrainResponse trained;
  Check(client->Train(&training_call, training, &trained));

  v1::PredictRequest question;
  question.set_model("fruit");
  AddNumbers(*question.mutable_table(), "grams", {105});
  grpc::ClientContext prediction_call;
  v1::PredictResponse reply;
  Check(client->Predict(&prediction_call, question, &reply));
  for (int i = 0; i < reply.classes_size(); ++i) {
    std::printf("%s %.4f\n", reply.classes(i).c_str(), reply.probabilities(i));
  }
}
