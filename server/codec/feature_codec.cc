#include "server/codec/feature_codec.h"

#include "core/features/feature_state.h"
#include "server/codec/field_copy.h"
#include "server/codec/repeated.h"

namespace linserve::server {

void CopyFields(FieldCopy copy, Summand& own) { LINSERVE_COPY(own.column, own.factor, own.fill); }

void CopyFields(FieldCopy copy, Derivation& own) {
  LINSERVE_COPY(own.operation, own.left, own.right, own.summands, own.element,
                own.positive_divisor);
}

void CopyFields(FieldCopy copy, Axis& own) {
  LINSERVE_COPY(own.column, own.kind, own.part, own.points, own.missing_slot, own.fill,
                own.skip_missing, own.listed);
  std::vector<std::string> levels = own.levels.entries();
  bool literal = own.levels.literal();
  copy("levels", levels);
  copy("literal", literal);
  if (copy.reads()) own.levels = Vocabulary(std::move(levels), literal);
}

namespace {

using StoredMap = storage::v1::FeatureMap;

struct MapEncoder {
  storage::v1::FeatureSet* set;
  StoredMap* out;

  void operator()(const NumberMap& map) const {
    out->add_columns(map.column);
    out->add_means(map.mean);
    out->mutable_number();
  }

  void operator()(const MissingMap& map) const {
    out->add_columns(map.column);
    out->mutable_missing();
  }

  void operator()(const PolynomialMap& map) const {
    Fill(map.columns, out->mutable_columns());
    Fill(map.means, out->mutable_means());
    for (const Monomial& term : map.terms) {
      out->mutable_polynomial()->add_parents(term.parent);
      out->mutable_polynomial()->add_factors(term.factor);
    }
  }

  void operator()(const GaussianMap& map) const {
    Fill(map.columns, out->mutable_columns());
    Fill(map.means, out->mutable_means());
    for (const GaussianCenter& center : map.centers) {
      auto* stored = out->mutable_gaussian()->add_centers();
      Fill(center.position, stored->mutable_position());
      stored->set_width(center.width);
    }
  }

  void operator()(const BagOfWordsMap& map) const {
    out->add_columns(map.column);
    auto* bag = out->mutable_bag_of_words();
    bag->set_tokenizer_version(map.tokenizer_version);
    bag->set_ngrams(map.rules.ngrams);
    bag->set_stemmer(map.rules.stemmer);
    if (map.rules.longest_chars > 0) {
      bag->mutable_char_ngrams()->set_shortest(map.rules.shortest_chars);
      bag->mutable_char_ngrams()->set_longest(map.rules.longest_chars);
    }
    bag->set_weighting(static_cast<linserve::v1::TermWeighting>(map.weighting));
    Fill(map.terms.entries(), bag->mutable_terms());
    Fill(map.idfs, bag->mutable_idfs());
  }

  void operator()(const WordVectorMap& map) const {
    out->add_columns(map.column);
    out->mutable_word_vectors()->set_tokenizer_version(map.tokenizer_version);
    if (set->has_embedding()) return;
    auto* embedding = set->mutable_embedding();
    embedding->set_dimension(map.embedding->dimension);
    Fill(map.embedding->words.entries(), embedding->mutable_words());
    Fill(map.embedding->values, embedding->mutable_values());
  }

  void operator()(const TimestampMap& map) const {
    out->add_columns(map.column);
    Fill(map.means, out->mutable_means());
    auto* timestamp = out->mutable_timestamp();
    for (const Wave& wave : map.waves) {
      auto* stored = timestamp->add_waves();
      stored->set_period_micros(wave.period);
      stored->set_harmonic(wave.harmonic);
    }
  }

  void operator()(const DenseVectorMap& map) const {
    out->add_columns(map.column);
    Fill(map.means, out->mutable_means());
    out->mutable_dense_vector();
  }

  void operator()(const SparseVectorMap& map) const {
    out->add_columns(map.column);
    out->mutable_sparse_vector()->set_width(map.elements);
  }

  void operator()(const TablesMap& map) const {
    if (map.is_category()) {
      const Axis& axis = map.axes[0];
      out->add_columns(axis.column);
      Fill(axis.levels.entries(), out->mutable_one_hot()->mutable_levels());
      out->mutable_one_hot()->set_missing_level(axis.missing_slot);
      out->mutable_one_hot()->set_literal(axis.levels.literal());
      return;
    }
    for (const Axis& axis : map.axes) FieldCopy::Encode(axis, out->mutable_tables()->add_axes());
    for (const TableTerm& term : map.terms) {
      auto* stored = out->mutable_tables()->add_terms();
      stored->set_first(term.axes[0]);
      if (term.axes.size() > 1) stored->set_second(term.axes[1]);
      for (size_t a = 2; a < term.axes.size(); ++a) stored->add_further(term.axes[a]);
      Fill(term.errors, stored->mutable_errors());
    }
  }
};

absl::Status DamagedMapError() { return InvalidArgument("a feature map of the model is damaged"); }

absl::Status CheckTokenizerVersion(uint32_t version) {
  if (version == kTokenizerVersion) return absl::OkStatus();
  return InvalidArgument("the model needs tokeniser version {}, and this server has version {}",
                         version, kTokenizerVersion);
}

absl::StatusOr<FeatureMap> DecodePolynomialMap(const StoredMap& stored) {
  const auto& terms = stored.polynomial();
  if (terms.parents_size() != terms.factors_size()) return DamagedMapError();
  PolynomialMap map{{stored.columns().begin(), stored.columns().end()}, ToVector(stored.means())};
  for (int i = 0; i < terms.parents_size(); ++i) {
    map.terms.push_back({terms.parents(i), terms.factors(i)});
  }
  return map;
}

FeatureMap DecodeGaussianMap(const StoredMap& stored) {
  GaussianMap map{{stored.columns().begin(), stored.columns().end()}, ToVector(stored.means())};
  for (const auto& center : stored.gaussian().centers()) {
    map.centers.push_back({ToVector(center.position()), center.width()});
  }
  return map;
}

absl::StatusOr<FeatureMap> DecodeBagOfWordsMap(size_t column,
                                               const storage::v1::BagOfWordsMap& bag) {
  RETURN_IF_ERROR(CheckTokenizerVersion(bag.tokenizer_version()));
  return BagOfWordsMap{
      column,
      bag.tokenizer_version(),
      {bag.ngrams(), bag.stemmer(), bag.char_ngrams().shortest(), bag.char_ngrams().longest()},
      static_cast<TermWeighting>(bag.weighting()),
      Vocabulary(ToVector(bag.terms())),
      ToVector(bag.idfs())};
}

FeatureMap DecodeTimestampMap(size_t column, const StoredMap& stored) {
  TimestampMap map{.column = column, .means = ToVector(stored.means())};
  for (const auto& wave : stored.timestamp().waves()) {
    map.waves.push_back({wave.period_micros(), wave.harmonic()});
  }
  return map;
}

FeatureMap DecodeTablesMap(const storage::v1::TablesMap& stored) {
  TablesMap map;
  for (const auto& axis : stored.axes()) map.axes.push_back(FieldCopy::Decode<Axis>(axis));
  for (const auto& term : stored.terms()) {
    std::vector<uint32_t> axes = {term.first()};
    if (term.has_second()) axes.push_back(term.second());
    axes.insert(axes.end(), term.further().begin(), term.further().end());
    map.terms.push_back({.axes = std::move(axes), .errors = ToVector(term.errors())});
  }
  return map;
}

absl::StatusOr<FeatureMap> DecodeFittedMap(const StoredMap& stored,
                                           const std::shared_ptr<const Embedding>& embedding) {
  if (stored.has_polynomial()) return DecodePolynomialMap(stored);
  if (stored.has_gaussian()) return DecodeGaussianMap(stored);
  if (stored.has_tables()) return DecodeTablesMap(stored.tables());
  if (stored.columns_size() != 1) return DamagedMapError();
  const size_t column = stored.columns(0);
  switch (stored.kind_case()) {
    case StoredMap::kNumber:
      if (stored.means_size() != 1) return DamagedMapError();
      return NumberMap{column, stored.means(0)};
    case StoredMap::kMissing:
      return MissingMap{column};
    case StoredMap::kOneHot:
      return TablesMap::Of(
          {{.column = column,
            .kind = AxisKind::kLevels,
            .levels = Vocabulary(ToVector(stored.one_hot().levels()), stored.one_hot().literal()),
            .missing_slot = stored.one_hot().missing_level()}});
    case StoredMap::kBagOfWords:
      return DecodeBagOfWordsMap(column, stored.bag_of_words());
    case StoredMap::kWordVectors:
      RETURN_IF_ERROR(CheckTokenizerVersion(stored.word_vectors().tokenizer_version()));
      return WordVectorMap{.column = column, .embedding = embedding};
    case StoredMap::kTimestamp:
      return DecodeTimestampMap(column, stored);
    case StoredMap::kDenseVector:
      return DenseVectorMap{column, ToVector(stored.means())};
    case StoredMap::kSparseVector:
      return SparseVectorMap{column, stored.sparse_vector().width()};
    default:
      return InvalidArgument("the model has a kind of feature map that this server lacks");
  }
}

}  // namespace

void EncodeFeatures(const FeatureSet& features, storage::v1::FeatureSet* message) {
  const FeatureState& state = features.state();
  Fill(state.columns, message->mutable_columns());
  Fill(state.complete, message->mutable_complete_columns());
  Fill(state.required, message->mutable_required_columns());
  Fill(state.closed, message->mutable_closed_columns());
  for (const Derivation& derivation : state.derivations)
    FieldCopy::Encode(derivation, message->add_derivations());
  for (const FeatureMap& map : state.maps)
    std::visit(MapEncoder{message, message->add_maps()}, map);
}

absl::StatusOr<FeatureSet> DecodeFeatures(const storage::v1::FeatureSet& message,
                                          const Schema& schema) {
  FeatureState state{.columns = ToVector(message.columns())};
  state.complete.assign(message.complete_columns().begin(), message.complete_columns().end());
  state.required.assign(message.required_columns().begin(), message.required_columns().end());
  state.closed.assign(message.closed_columns().begin(), message.closed_columns().end());
  for (const auto& stored : message.derivations()) {
    state.derivations.push_back(FieldCopy::Decode<Derivation>(stored));
  }
  const auto& vectors = message.embedding();
  const auto embedding = std::make_shared<const Embedding>(Embedding{
      vectors.dimension(), Vocabulary(ToVector(vectors.words())), ToVector(vectors.values())});
  for (const StoredMap& stored : message.maps()) {
    ASSIGN_OR_RETURN(FeatureMap map, DecodeFittedMap(stored, embedding));
    state.maps.push_back(std::move(map));
  }
  return FeatureSet::Checked(std::move(state), schema);
}

}  // namespace linserve::server
