#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "core/smooth/smooth_term.h"

namespace linserve::gam {
namespace {

// The spectra of priors along one margin.
enum class PriorSpectrum {
  kGentle,  // nearly all in the first eigenfunction
  kSmooth,  // a few eigenfunctions of one size, and then a steep fall, as for a Matern 5/2 kernel
  kRough,   // a random walk
  kLocal,   // bumps and steps that are unrelated to their neighbours
};

Vector VariancesOf(const MarginalBasis& margin, PriorSpectrum spectrum) {
  if (!margin.has_eigenfunctions()) return Vector::Ones(margin.size());
  const Eigen::ArrayXd rough = margin.spectrum();
  // About 1 for the first `eigenfunctions`, and falling beyond them as the rough spectrum does.
  const auto level_for = [&](double eigenfunctions) -> Eigen::ArrayXd {
    return rough * (1 + eigenfunctions * eigenfunctions) /
           (1 + eigenfunctions * eigenfunctions * rough);
  };
  switch (spectrum) {
    case PriorSpectrum::kGentle:
      return rough.square();
    case PriorSpectrum::kSmooth:
      return level_for(2.5).cube();
    case PriorSpectrum::kLocal:
      return level_for(6);
    case PriorSpectrum::kRough:
      break;
  }
  return rough;
}

Matrix CurveShapes(const MarginalBasis& margin) {
  if (!margin.has_eigenfunctions()) return Matrix::Ones(margin.size(), 1);
  Matrix shapes = Matrix::Zero(margin.size(), 4);
  shapes.col(0).head(margin.slots()) = VariancesOf(margin, PriorSpectrum::kSmooth);
  shapes.col(1).head(margin.slots()) = VariancesOf(margin, PriorSpectrum::kRough);
  shapes.bottomRightCorner(2, 2).setIdentity();  // the line and the missing slot
  return shapes;
}

// A pair may be smooth along one margin and ragged along the other.
Matrix PairShapes(const MarginalBasis& first, const MarginalBasis& second) {
  using enum PriorSpectrum;
  constexpr std::array<std::pair<PriorSpectrum, PriorSpectrum>, 6> kSpectra = {{{kGentle, kGentle},
                                                                                {kRough, kRough},
                                                                                {kLocal, kLocal},
                                                                                {kSmooth, kSmooth},
                                                                                {kLocal, kGentle},
                                                                                {kGentle, kLocal}}};
  const int numbers = (first.has_eigenfunctions() ? 1 : 0) + (second.has_eigenfunctions() ? 1 : 0);
  Matrix shapes(first.size() * second.size(), numbers == 2 ? 6 : numbers == 1 ? 4 : 1);
  for (Index c = 0; c < shapes.cols(); ++c) {
    Eigen::Map<Matrix>(shapes.col(c).data(), second.size(), first.size()) =
        VariancesOf(second, kSpectra[c].second)
            .lazyProduct(VariancesOf(first, kSpectra[c].first).transpose());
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

// How the rows lie on a margin.
enum class Placement { kNoAxis, kInSlots, kBetweenKnots };

template <Placement kPlacement>
uint32_t SlotAt(const uint32_t* positions, size_t row) {
  if constexpr (kPlacement == Placement::kNoAxis) return 0;
  return kPlacement == Placement::kInSlots ? positions[row]
                                           : positions[row] >> MarginalBasis::kShareBits;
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
        return at[0] + (at[1] - at[0]) * MarginalBasis::ShareOf(own.second[row]);
      };
      Lanes value = along_second(cell);
      if constexpr (kFirst == Placement::kBetweenKnots) {
        value += (along_second(cell + own.stride) - value) * MarginalBasis::ShareOf(own.first[row]);
      }
      scores[row] += value;
    }
  }

  void Write(const Lanes* values, size_t begin, size_t end, Lanes* table) const {
    const TableRows own = *this;
    for (size_t row = begin; row < end; ++row) {
      Lanes* cell = table + own.CellOf(row);
      float share = 0;
      if constexpr (kSecond == Placement::kBetweenKnots)
        share = MarginalBasis::ShareOf(own.second[row]);
      const auto along_second = [&](Lanes* at, Lanes value) {
        if constexpr (kSecond == Placement::kBetweenKnots) {
          at[1] += value * share;
          value -= value * share;
        }
        at[0] += value;
      };
      Lanes value = values[row];
      if constexpr (kFirst == Placement::kBetweenKnots) {
        const Lanes next = value * MarginalBasis::ShareOf(own.first[row]);
        along_second(cell + own.stride, next);
        value -= next;
      }
      along_second(cell, value);
    }
  }
};

class SmoothTable final : public SmoothTerm {
 public:
  SmoothTable(const MarginalBasis& first, const MarginalBasis* second, size_t rows)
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
    return Transform(squared ? MarginalBasis::Direction::kFromTableSquared
                             : MarginalBasis::Direction::kFromTable,
                     std::move(sums));
  }

  bool has_gram() const override { return second_ == nullptr && first_.has_eigenfunctions(); }

  Matrix Gram(const LaneArray& curvatures) const override {
    // Over the knots it is tridiagonal.
    const Index slots = first_.slots();
    Vector diagonal = Vector::Zero(slots + 1);
    Vector beside = Vector::Zero(slots + 1);
    const int shift = first_.interpolates() ? MarginalBasis::kShareBits : 0;
    for (size_t row = 0; row < rows_; ++row) {
      const uint32_t position = first_.positions()[row];
      const double share = shift > 0 ? MarginalBasis::ShareOf(position) : 0;
      const double curvature = curvatures[row][0];
      diagonal[position >> shift] += curvature * (1 - share) * (1 - share);
      diagonal[(position >> shift) + 1] += curvature * share * share;
      beside[position >> shift] += curvature * share * (1 - share);
    }
    const Matrix& basis = first_.basis();
    Matrix product = diagonal.head(slots).asDiagonal() * basis;
    product.topRows(slots - 1) += beside.head(slots - 1).asDiagonal() * basis.bottomRows(slots - 1);
    product.bottomRows(slots - 1) += beside.head(slots - 1).asDiagonal() * basis.topRows(slots - 1);
    return first_.Apply(MarginalBasis::Direction::kFromTable, product);
  }

  Matrix FeatureCoefficients(const ConstBlock& coordinates) const override {
    return Transform(MarginalBasis::Direction::kToTable, coordinates);
  }

 private:
  // Applies both margins to each column of `in`, in which the second margin runs fastest.
  Matrix Transform(MarginalBasis::Direction direction, Matrix in) const {
    if (second_ == nullptr) return first_.Apply(direction, in);
    const Index count = in.cols();
    const Index inner = direction == MarginalBasis::Direction::kToTable ? second_->size() : inner_;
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
      if (second_ == nullptr) return run(std::integral_constant<Placement, kNoAxis>());
      if (!second_->interpolates()) return run(std::integral_constant<Placement, kInSlots>());
      run(std::integral_constant<Placement, kBetweenKnots>());
    };
    if (!first_.interpolates()) return with_first(std::integral_constant<Placement, kInSlots>());
    with_first(std::integral_constant<Placement, kBetweenKnots>());
  }

  const MarginalBasis& first_;
  const MarginalBasis* second_;
  size_t rows_;
  Index inner_;
  Index stride_;
};

}  // namespace

std::unique_ptr<SmoothTerm> MakeTableTerm(const MarginalBasis& first, const MarginalBasis* second,
                                          size_t rows) {
  return std::make_unique<SmoothTable>(first, second, rows);
}

}  // namespace linserve::gam
