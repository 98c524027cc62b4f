#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/curves/term.h"

namespace linserve::curves {
namespace {

// The spectra of priors along one side.
enum class Texture {
  kGentle,  // nearly all in the first wave
  kSmooth,  // a few waves of one size, and then a steep fall, as for a Matern 5/2 kernel
  kRough,   // a random walk
  kLocal,   // bumps and steps that are unrelated to their neighbours
};

Vector VariancesOf(const Side& side, Texture texture) {
  if (!side.has_waves()) return Vector::Ones(side.size());
  const Eigen::ArrayXd rough = side.spectrum();
  // About 1 for the first `waves`, and falling beyond them as the rough spectrum does.
  const auto level_for = [&](double waves) -> Eigen::ArrayXd {
    return rough * (1 + waves * waves) / (1 + waves * waves * rough);
  };
  switch (texture) {
    case Texture::kGentle:
      return rough.square();
    case Texture::kSmooth:
      return level_for(2.5).cube();
    case Texture::kLocal:
      return level_for(6);
    case Texture::kRough:
      break;
  }
  return rough;
}

Matrix CurveShapes(const Side& side) {
  if (!side.has_waves()) return Matrix::Ones(side.size(), 1);
  Matrix shapes = Matrix::Zero(side.size(), 4);
  shapes.col(0).head(side.slots()) = VariancesOf(side, Texture::kSmooth);
  shapes.col(1).head(side.slots()) = VariancesOf(side, Texture::kRough);
  shapes.bottomRightCorner(2, 2).setIdentity();  // the line and the missing slot
  return shapes;
}

// A pair may be smooth along one side and ragged along the other.
Matrix PairShapes(const Side& first, const Side& second) {
  using enum Texture;
  constexpr std::array<std::pair<Texture, Texture>, 6> kTextures = {{{kGentle, kGentle},
                                                                     {kRough, kRough},
                                                                     {kLocal, kLocal},
                                                                     {kSmooth, kSmooth},
                                                                     {kLocal, kGentle},
                                                                     {kGentle, kLocal}}};
  const int wavy = (first.has_waves() ? 1 : 0) + (second.has_waves() ? 1 : 0);
  Matrix shapes(first.size() * second.size(), wavy == 2 ? 6 : wavy == 1 ? 4 : 1);
  for (Index c = 0; c < shapes.cols(); ++c) {
    Eigen::Map<Matrix>(shapes.col(c).data(), second.size(), first.size()) =
        VariancesOf(second, kTextures[c].second)
            .lazyProduct(VariancesOf(first, kTextures[c].first).transpose());
  }
  return shapes;
}

// Transposes each of the `count` matrices that stand side by side in `in`.
Matrix TransposeEach(const Matrix& in, Index count) {
  const Index width = in.cols() / count;
  Matrix out(width, in.rows() * count);
  for (Index c = 0; c < count; ++c) {
    out.middleCols(c * in.rows(), in.rows()) = in.middleCols(c * width, width).transpose();
  }
  return out;
}

// How the rows lie on a side.
enum class Placement { kNoSide, kInSlots, kBetweenKnots };

template <Placement kPlacement>
uint32_t SlotAt(const uint32_t* positions, size_t row) {
  if constexpr (kPlacement == Placement::kNoSide) return 0;
  return kPlacement == Placement::kInSlots ? positions[row] : positions[row] >> Side::kShareBits;
}

// The two loops over rows, where nearly all the time goes. A table has one more row and column than
// slots, which take the rows that are in no slot and spare the last knot a special case.
template <Placement kFirst, Placement kSecond>
struct TableRows {
  const uint32_t* first;
  const uint32_t* second;
  size_t stride;

  size_t CellOf(size_t row) const {
    return SlotAt<kFirst>(first, row) * stride + SlotAt<kSecond>(second, row);
  }

  void Read(const Lanes* table, size_t begin, size_t end, Lanes* scores) const {
    const TableRows own = *this;  // a copy, which the stores cannot alias
    for (size_t row = begin; row < end; ++row) {
      const Lanes* cell = table + own.CellOf(row);
      const auto along_second = [&](const Lanes* at) {
        if constexpr (kSecond != Placement::kBetweenKnots) return at[0];
        return at[0] + (at[1] - at[0]) * Side::ShareOf(own.second[row]);
      };
      Lanes value = along_second(cell);
      if constexpr (kFirst == Placement::kBetweenKnots) {
        value += (along_second(cell + own.stride) - value) * Side::ShareOf(own.first[row]);
      }
      scores[row] += value;
    }
  }

  void Write(const Lanes* values, size_t begin, size_t end, Lanes* table) const {
    const TableRows own = *this;
    for (size_t row = begin; row < end; ++row) {
      Lanes* cell = table + own.CellOf(row);
      float share = 0;
      if constexpr (kSecond == Placement::kBetweenKnots) share = Side::ShareOf(own.second[row]);
      const auto along_second = [&](Lanes* at, Lanes value) {
        if constexpr (kSecond == Placement::kBetweenKnots) {
          at[1] += value * share;
          value -= value * share;
        }
        at[0] += value;
      };
      Lanes value = values[row];
      if constexpr (kFirst == Placement::kBetweenKnots) {
        const Lanes next = value * Side::ShareOf(own.first[row]);
        along_second(cell + own.stride, next);
        value -= next;
      }
      along_second(cell, value);
    }
  }
};

class SideTable final : public Term {
 public:
  SideTable(const Side& first, const Side* second, size_t rows)
      : first_(first),
        second_(second),
        rows_(rows),
        inner_(second == nullptr ? 1 : second->slots()),
        stride_(second == nullptr ? 1 : inner_ + 1) {
    shapes_ = second == nullptr ? CurveShapes(first) : PairShapes(first, *second);
  }

  LaneArray Expand(const ConstBlock& coordinates) const override {
    const Matrix values = FeatureCoefficients(coordinates);
    LaneArray table((first_.slots() + 1) * stride_);
    ForEachCell([&](Index cell, Index j) {
      table[cell] = Lanes{static_cast<float>(values(j, 0)), static_cast<float>(values(j, 1)),
                          static_cast<float>(values(j, 2)), static_cast<float>(values(j, 3))};
    });
    return table;
  }

  void AddScores(const LaneArray& table, size_t begin, size_t end, Lanes* scores) const override {
    WithRows([&](const auto& rows) { rows.Read(table.data(), begin, end, scores); });
  }

  Matrix Gather(const LaneArray& values, bool squared) const override {
    // A float adds this many values of one sign to three digits at worst.
    constexpr size_t kRun = 32'768;
    Matrix sums = Matrix::Zero(first_.slots() * inner_, kLanes);
    for (size_t begin = 0; begin < rows_; begin += kRun) {
      LaneArray table((first_.slots() + 1) * stride_);
      WithRows([&](const auto& rows) {
        rows.Write(values.data(), begin, std::min(rows_, begin + kRun), table.data());
      });
      ForEachCell([&](Index cell, Index j) {
        for (Index lane = 0; lane < kLanes; ++lane) sums(j, lane) += table[cell][lane];
      });
    }
    return Transform(squared ? Side::Direction::kFromTableSquared : Side::Direction::kFromTable,
                     std::move(sums));
  }

  bool has_gram() const override { return second_ == nullptr && first_.has_waves(); }

  Matrix Gram(const LaneArray& curvatures) const override {
    // Over the knots it is tridiagonal.
    const Index slots = first_.slots();
    Vector diagonal = Vector::Zero(slots + 1);
    Vector beside = Vector::Zero(slots + 1);
    const int shift = first_.interpolates() ? Side::kShareBits : 0;
    for (size_t row = 0; row < rows_; ++row) {
      const uint32_t position = first_.positions()[row];
      const double share = shift > 0 ? Side::ShareOf(position) : 0;
      const double curvature = curvatures[row][0];
      diagonal[position >> shift] += curvature * (1 - share) * (1 - share);
      diagonal[(position >> shift) + 1] += curvature * share * share;
      beside[position >> shift] += curvature * share * (1 - share);
    }
    const Matrix& basis = first_.basis();
    Matrix product = diagonal.head(slots).asDiagonal() * basis;
    product.topRows(slots - 1) += beside.head(slots - 1).asDiagonal() * basis.bottomRows(slots - 1);
    product.bottomRows(slots - 1) += beside.head(slots - 1).asDiagonal() * basis.topRows(slots - 1);
    return first_.Apply(Side::Direction::kFromTable, product);
  }

  Matrix FeatureCoefficients(const ConstBlock& coordinates) const override {
    return Transform(Side::Direction::kToTable, coordinates);
  }

 private:
  // Applies both sides to each column of `in`, in which the second side runs fastest.
  Matrix Transform(Side::Direction direction, Matrix in) const {
    if (second_ == nullptr) return first_.Apply(direction, in);
    const Index count = in.cols();
    const Index inner = direction == Side::Direction::kToTable ? second_->size() : inner_;
    in.resize(inner, in.size() / inner);  // which keeps the elements
    Matrix out = TransposeEach(
        first_.Apply(direction, TransposeEach(second_->Apply(direction, in), count)), count);
    out.resize(out.size() / count, count);
    return out;
  }

  // Gives use(cell, feature) each place in the padded table, and in the plain one.
  template <typename Use>
  void ForEachCell(const Use& use) const {
    for (Index a = 0; a < first_.slots(); ++a) {
      for (Index b = 0; b < inner_; ++b) use(a * stride_ + b, a * inner_ + b);
    }
  }

  template <typename Use>
  void WithRows(const Use& use) const {
    using enum Placement;
    const auto with_first = [&](auto first) {
      const auto run = [&](auto second) {
        use(TableRows<decltype(first)::value, decltype(second)::value>{
            first_.positions(), second_ == nullptr ? nullptr : second_->positions(),
            static_cast<size_t>(stride_)});
      };
      if (second_ == nullptr) return run(std::integral_constant<Placement, kNoSide>());
      if (!second_->interpolates()) return run(std::integral_constant<Placement, kInSlots>());
      run(std::integral_constant<Placement, kBetweenKnots>());
    };
    if (!first_.interpolates()) return with_first(std::integral_constant<Placement, kInSlots>());
    with_first(std::integral_constant<Placement, kBetweenKnots>());
  }

  const Side& first_;
  const Side* second_;
  size_t rows_;
  Index inner_;
  Index stride_;
};

}  // namespace

std::unique_ptr<Term> MakeTableTerm(const Side& first, const Side* second, size_t rows) {
  return std::make_unique<SideTable>(first, second, rows);
}

}  // namespace linserve::curves
