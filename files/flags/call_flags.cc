#include "files/flags/call_flags.h"

#include <variant>

#include "files/text/failure.h"
#include "files/text/unicode.h"

namespace linserve::files {

std::vector<FlagGroup> TrainFlags::Groups() {
  using Texts = const std::vector<std::string>&;
  std::vector<FlagGroup> groups = spec.Groups();
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) Record(flag);
  }
  groups.push_back(
      {"Versions",
       {{"--like", "MODEL", "Repeat the options that this version was given; others override",
         Store(*request.mutable_like())},
        {"--update", "MODEL", "Let this version go on learning, from these rows alone",
         Store(*request.mutable_update())},
        {"--forget", "SHARE", "With --update: the share of the earlier rows' weight to drop",
         [this](const std::string& text) { request.set_forget(NumberValue(text)); }},
        {"--no-promote", "", "Leave the bare name on the version that it serves now",
         [this] { request.set_no_promote(true); }},
        {"--alias", "NAME", "Point this alias at the new version",
         [this](Texts names) { request.mutable_aliases()->Add(names.begin(), names.end()); }},
        ReasonFlag(request),
        {"--tag", "KEY=VALUE", "A note to store with the version",
         [this](Texts tags) {
           for (const std::string& tag : tags) AddTag(tag);
         }},
        {"--request-id", "ID", "Makes a retry return the version that it first made",
         Store(*request.mutable_request_id())}}});
  groups.push_back(file.Group());
  return groups;
}

// The spec of --like comes from the server, after the flags were applied. So they are kept, to be
// applied to it again.
void TrainFlags::Record(Flag& flag) {
  const auto record = [this, name = flag.name](auto& handler) {
    handler = [this, name, apply = handler](const auto&... values) {
      apply(values...);
      given_.emplace_back(name, std::bind_front(apply, values...));
    };
  };
  std::visit(record, flag.handler);
}

void TrainFlags::AddTag(const std::string& tag) {
  const size_t equals = tag.find('=');
  if (equals == std::string::npos) Fail("{} is not KEY=VALUE", Quoted(tag));
  (*request.mutable_tags())[tag.substr(0, equals)] = tag.substr(equals + 1);
}

void TrainFlags::Finish(const v1::ModelInfo* like) {
  if (like != nullptr) {
    request.set_like(fmt::format("{}@{}", like->name(), like->version()));
    if (!like->has_given_spec()) {
      Fail(
          "{} does not record the options that it was trained with, because an earlier release or "
          "another library fitted it. Train once with the options themselves.",
          request.like());
    }
    request.set_whole_spec(true);
    spec.spec = like->given_spec();
    for (const auto& [name, apply] : given_) {
      if (name == "--spec") Fail("--like and --spec each give a whole spec; pass only one");
      apply();
    }
  }
  *request.mutable_spec() = spec.spec;
  file.options.mutable_derive()->Assign(spec.formulas.begin(), spec.formulas.end());
}

std::vector<FlagGroup> PredictFlags::Groups() {
  v1::PredictOptions& options = *request.mutable_options();
  FlagGroup output = {
      "Output",
      {{"--keep", "COL", "Copy this column of the file to the output",
        Store(*file.options.mutable_keep())},
       {"--routing-key", "KEY", "Where an alias is split, the same key gets the same version",
        Store(*request.mutable_routing_key())},
       {"--top", "K", "The K best classes, in place of every probability",
        [&](const std::string& text) {
          options.set_top_k(CountValue(text));
          options.set_omit_probabilities(true);
        }},
       {"--scores", "", "Add the raw scores", [&] { options.set_scores(true); }},
       {"--distances", "", "Add the distances from the decision boundaries",
        [&] { options.set_distances(true); }},
       {"--contributions", "", "Add each input column's part of each score",
        [&] { options.set_contributions(true); }},
       {"--reasons", "K", "Add each row's K strongest columns, or words of a text",
        [&](const std::string& text) { options.set_reasons(CountValue(text)); }},
       {"--toward", "LABEL|higher|lower",
        "Only the reasons that pushed this way from the mean training row",
        Store(*options.mutable_toward())},
       {"--abstain-below", "P", "Leave the prediction empty where its probability is below P",
        [&](const std::string& text) { options.set_abstain_below(NumberValue(text)); }},
       {"--interval", "LEVEL", "Add prediction intervals, such as 0.95",
        [&](const std::string& text) { options.set_interval_level(NumberValue(text)); }},
       {"--raw", "", "Exact CSV, with no guard against formulas or escapes", Store(raw)}}};
  const auto decision = [&]() -> v1::Decision& { return *options.mutable_decision(); };
  return {output, {"Decision", DecisionFlags(decision)}, file.Group()};
}

std::vector<FlagGroup> EditFlags::Groups() {
  const auto drop = [this](const std::vector<std::string>& terms) {
    request.mutable_drop_terms()->Add(terms.begin(), terms.end());
  };
  return {{"Edit",
           {{"--drop-term", "TERM", "A term to remove, named as in show --effects", drop},
            ReasonFlag(request)}},
          file.Group()};
}

std::vector<FlagGroup> EvaluateFlags::Groups() {
  const auto decision = [this]() -> v1::Decision& { return *request.mutable_decision(); };
  return {{"Evaluation",
           {{"--by", "COL", "Add the figures for each value of this column",
             Store(*request.mutable_by())},
            {"--bands", "", "With --by a number: cut it into bands, however few its values",
             [this] { request.set_bands(true); }},
            {"--interval", "LEVEL", "Measure prediction intervals at this level (default: 0.9)",
             [this](const std::string& text) { request.set_interval_level(NumberValue(text)); }},
            {"--top", "K", "Add how often the true class is among the K best",
             [this](const std::string& text) { request.set_top_k(CountValue(text)); }},
            {"--abstain-below", "P", "Add the coverage and accuracy of labels at least this sure",
             [this](const std::string& text) { request.set_abstain_below(NumberValue(text)); }},

            {"--curves", "", "With --json: add ROC, precision-recall and calibration curves",
             [this] { request.set_curves(true); }}}},
          SamplingFlags(request),
          {"Decision", DecisionFlags(decision)},
          file.Group()};
}

}  // namespace linserve::files
