#include <algorithm>
#include <cctype>
#include <cmath>

#include "client/cli/commands/alias_text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output/json.h"
#include "files/text/failure.h"

namespace linserve::cli {
namespace {

void WriteShadow(const v1::Alias& alias, TableWriter& table) {
  const uint64_t version = alias.target().shadow_version();
  table.Number(version == 0 ? NAN : static_cast<double>(version));
  const v1::ShadowReport& report = alias.shadow();
  for (const double figure :
       {static_cast<double>(report.rows()), static_cast<double>(report.disagreements()),
        report.mean_distance(), report.max_distance(), static_cast<double>(report.skipped_rows()),
        static_cast<double>(report.failed_rows())}) {
    table.Number(alias.has_shadow() ? figure : NAN);
  }
}

class AliasCommand : public Command {
 public:
  Usage Describe() override {
    using Text = const std::string&;
    return {"alias",
            "Point an alias at a version, split its traffic, delete it, or list aliases",
            "  linserve alias penguins@staging 3\n"
            "  linserve alias penguins@default staging\n"
            "  linserve alias penguins@default 3 --expect 2\n"
            "  linserve alias penguins@default 2 --candidate 3 --share 0.1\n"
            "  linserve alias penguins@default 2 --shadow 3\n"
            "  linserve alias penguins@staging --delete\n"
            "  linserve alias penguins",
            {{"Aliases",
              {{"ALIAS", "", "NAME@alias, or NAME alone to list its aliases", Store(subject_)},
               {"VERSION", "(optional)", "The version to point to, or another alias to copy",
                [this](Text text) { SetVersion(text); }},
               {"--candidate", "VERSION", "Another version, to take a share of the predictions",
                [this](Text text) {
                  request_.mutable_target()->set_candidate_version(VersionValue(text));
                }},
               {"--share", "SHARE", "The candidate's share, between 0 and 1",
                [this](Text text) {
                  request_.mutable_target()->set_candidate_share(NumberValue(text));
                }},
               {"--shadow", "VERSION", "Another version, to score the same rows after each reply",
                [this](Text text) {
                  request_.mutable_target()->set_shadow_version(VersionValue(text));
                }},
               ExpectFlag(request_),
               ReasonFlag(request_),
               {"--delete", "", "Delete the alias, and keep its versions", Store(delete_)}}}}};
  }

  void Run(Connection& connection, bool json) override {
    const auto [name, alias] = NamedPart::Parse(subject_, "");
    request_.set_name(name);
    request_.set_alias(alias);
    if (subject_ == name && !delete_ && !request_.has_target() &&
        !request_.has_expected_version() && request_.reason().empty()) {
      return List(connection, json);
    }
    if (alias.empty()) Fail("name the alias, as in {}@default", name);
    if (delete_ == request_.has_target()) Fail("give either a version to point to, or --delete");
    if (delete_) return Delete(connection, json);
    if (!other_alias_.empty()) CopyOtherAlias(connection);
    v1::SetAliasResponse response;
    connection.Check(connection.models().SetAlias(Call(connection).context(), request_, &response),
                     name);
    json ? PrintJson(response) : PrintChange(response.change());
  }

 private:
  void SetVersion(const std::string& text) {
    const bool number = text.empty() || std::isalpha(static_cast<unsigned char>(text.front())) == 0;
    request_.mutable_target()->set_version(number ? VersionValue(text) : 0);
    if (!number) other_alias_ = text;
  }

  // A split is copied whole, unless the flags give another.
  void CopyOtherAlias(Connection& connection) {
    const std::string other = request_.name() + '@' + other_alias_;
    v1::AliasTarget target;
    target.set_version(connection.GetModel(other).version());
    const v1::ListAliasesResponse all = ListAliases(connection);
    const auto known = std::ranges::find(all.aliases(), other_alias_, &v1::Alias::alias);
    if (known != all.aliases().end()) target = known->target();
    target.clear_shadow_version();
    target.MergeFrom(request_.target());
    *request_.mutable_target() = target;
  }

  v1::ListAliasesResponse ListAliases(Connection& connection) const {
    v1::ListAliasesRequest request;
    request.set_name(request_.name());
    return connection.AllPages(&v1::ModelService::Stub::ListAliases, request);
  }

  void Delete(Connection& connection, bool json) const {
    v1::DeleteAliasRequest request;
    request.set_name(request_.name());
    request.set_alias(request_.alias());
    if (request_.has_expected_version()) request.set_expected_version(request_.expected_version());
    request.set_reason(request_.reason());
    v1::DeleteAliasResponse response;
    connection.Check(
        connection.models().DeleteAlias(Call(connection).context(), request, &response),
        request.name());
    json ? PrintJson(response) : PrintChange(response.change());
  }

  void List(Connection& connection, bool json) const {
    const v1::ListAliasesResponse all = ListAliases(connection);
    if (json) return PrintJson(all);
    std::vector<std::string> header = {"alias", "version", "candidate", "share"};
    const bool protection = std::ranges::any_of(all.aliases(), &v1::Alias::is_protected);
    if (protection) header.emplace_back("protected");
    const bool shadows = std::ranges::any_of(
        all.aliases(), [](const v1::Alias& alias) { return alias.target().shadow_version() != 0; });
    if (shadows) {
      header.insert(header.end(), {"shadow", "scored", "disagreements", "mean_distance",
                                   "max_distance", "skipped", "failed"});
    }
    const auto table = MakeTableWriter(header, false);
    for (const v1::Alias& alias : all.aliases()) {
      table->Text(alias.alias());
      WriteTarget(alias.target(), *table);
      if (protection) table->Text(alias.is_protected() ? "yes" : "");
      if (shadows) WriteShadow(alias, *table);
    }
    table->Finish();
  }

  std::string subject_;
  std::string other_alias_;
  v1::SetAliasRequest request_;
  bool delete_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeAliasCommand() { return std::make_unique<AliasCommand>(); }

}  // namespace linserve::cli
