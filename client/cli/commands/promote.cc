#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_upload.h"
#include "client/cli/commands/log_flags.h"
#include "client/cli/output/comparison_text.h"
#include "client/cli/output/json.h"
#include "files/flags/file_flags.h"
#include "files/flags/spec_flags.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

void PrintPromotion(const v1::PromoteResponse& response) {
  const v1::AliasChange& change = response.change();
  if (response.outcome() == v1::PROMOTION_OUTCOME_ALREADY_THERE) {
    return Print(fmt::format("{}@{} serves version {} already.\n", change.name(), change.alias(),
                             change.target().version()));
  }
  PrintComparison(response.result());
  Print("\n");
  if (response.outcome() == v1::PROMOTION_OUTCOME_PROMOTED) return PrintChange(change);
  const bool tie = response.result().comparison().verdict() == v1::VERDICT_TIE;
  Print(fmt::format("Declined: {}@{} stays at version {}.{}\n", change.name(), change.alias(),
                    change.target().version(), tie ? " --allow-tie would move it." : ""));
}

class PromoteCommand : public Command {
 public:
  Usage Describe() override {
    return {
        "promote",
        "Move an alias to a version if that predicts a file better; else exit with code 3",
        "  linserve promote churn@4 --on march.csv\n"
        "  linserve promote churn@4 --logged --since 30d\n"
        "  linserve promote churn@staging --on march.csv --alias production --allow-tie",
        {{"Promotion",
          {{"MODEL", "", "The candidate: NAME@3 or NAME@alias", Store(candidate_)},
           {"--on", "FILE", "Rows that neither version was trained on", Store(file_.path)},
           {"--alias", "NAME", "The alias to move (default: that of the bare name)", Store(alias_)},
           {"--allow-tie", "", "Also move it if the rows show that the candidate is no worse",
            [this] { request_.set_allow_tie(true); }},
           TieMarginFlag(request_),
           ExpectFlag(request_),
           ReasonFlag(request_)}},
         SamplingFlags(request_),
         log_.Group(),
         file_.Group()}};
  }

  void Run(Connection& connection, bool json) override {
    const bool logged = log_.Chosen(file_, "--on FILE");
    if (candidate_.find('@') == std::string::npos)
      Fail("name the version to promote, as in {0}@3 or {0}@staging", candidate_);
    const uint64_t current = CurrentVersion(connection);
    const v1::ModelInfo candidate = connection.GetModel(candidate_);
    request_.set_model(PinnedName(candidate));
    request_.set_alias(alias_);
    // The file is read for this version's columns, so the server must compare with no other.
    if (!request_.has_expected_version()) request_.set_expected_version(current);
    v1::PromoteResponse response;
    if (logged) {
      *request_.mutable_logged() = log_.range;
      connection.Check(
          connection.models().Promote(Call(connection).context(), request_, &response));
    } else {
      response = OnFile(connection, current, candidate);
    }
    for (const v1::Warning& warning : response.result().warnings()) Warn(Advice(warning));
    json ? PrintJson(response) : PrintPromotion(response);
    if (response.outcome() == v1::PROMOTION_OUTCOME_DECLINED) exit_code = kDeclinedExitCode;
  }

 private:
  v1::PromoteResponse OnFile(Connection& connection, uint64_t current,
                             const v1::ModelInfo& candidate) {
    ModelRows rows(
        OpenPath(file_.path), file_.options,
        {.targets = true, .sampling = !request_.plain_rows(), .weight = request_.weight_column()},
        current == 0 ? candidate
                     : connection.GetModel(fmt::format("{}@{}", candidate.name(), current)),
        &candidate);
    Call call(connection);
    const auto stream = connection.models().PromoteStream(call.context());
    UploadRows<v1::PromoteStreamRequest>(rows, call, *stream, request_, "comparing");
    v1::PromoteResponse response;
    for (v1::PromoteStreamResponse reply; stream->Read(&reply);) response = reply.response();
    CheckUpload(connection, stream->Finish(), rows.reader());
    return response;
  }

  // The version that the alias points to, or 0.
  uint64_t CurrentVersion(Connection& connection) const {
    v1::ListAliasesRequest request;
    request.set_name(NamedPart::Parse(candidate_, "").name);
    const auto all = connection.AllPages(&v1::ModelService::Stub::ListAliases, request);
    for (const v1::Alias& alias : all.aliases()) {
      if (alias.alias() == alias_) return alias.target().version();
    }
    return 0;
  }

  std::string candidate_;
  std::string alias_ = "default";
  FileFlags file_;
  LoggedFlags log_;
  v1::PromoteRequest request_;
};

}  // namespace

std::unique_ptr<Command> MakePromoteCommand() { return std::make_unique<PromoteCommand>(); }

}  // namespace linserve::cli
