#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "files/flags/flag.h"
#include "linserve/v1/spec.pb.h"

namespace linserve::files {

// An option that spec.proto declares. client/python/spec_options.py describes the declarations.
struct SpecOption {
  std::string flag;
  std::string value_name;
  std::string help;
  // Of its field, such as "loss.kind". A field of a map begins with the kind of map.
  std::string path;
  std::string group;
  bool adds = false;
  // An enum's number for each word, or a switch's for the word "".
  std::vector<std::pair<std::string, int>> choices;

  int ChoiceOf(const std::string& word) const;
  // The flag that sets the field and does nothing else. `spec` outlives it.
  Flag PlainFlag(v1::Spec& spec) const;
};

// Those of one group stand together.
std::span<const SpecOption> SpecOptions();
// The option of a field, or null.
const SpecOption* OptionAt(const std::string& path);

// The spec's first map of this kind, or a new one for all columns that it can take.
v1::FeatureMap& MapOfKind(v1::Spec& spec, v1::FeatureMap::KindCase kind);

}  // namespace linserve::files
