#include "core/distributed/remote_rows.h"

#include <utility>

#include "core/distributed/flat.h"
#include "core/solve/methods.h"
#include "core/solve/proximal_newton.h"
#include "core/solve/separation.h"

namespace linserve {
namespace {

// Each task sends this many numbers at most for a Hessian: 32 MiB.
constexpr double kLargestHessian = 1 << 22;

// A pass costs the carriage of every row, so a Hessian that travels with it is worth far more
// arithmetic than in memory.
HessianPart BestHessian(const Problem& problem) {
  const double width = problem.x.width();
  const double outputs = problem.outputs_per_fit();
  if (outputs * width * width > kLargestHessian) return HessianPart::kDiagonal;
  const bool joint = problem.softmax() && outputs <= 20 && outputs * width <= 1000;
  return joint ? HessianPart::kJoint : HessianPart::kBlocks;
}

class RemoteSquares final : public SquareSums {
 public:
  RemoteSquares(Cluster& cluster, Pass pass, const DesignMatrix& x)
      : cluster_(cluster),
        pass_(std::move(pass)),
        x_(x),
        size_(x.width() + static_cast<Index>(pass_.with_targets ? pass_.fits() : 0)) {}

  Matrix CrossProducts() const override {
    return FlatReader(Run(PassKind::kCrossProducts, pass_)).Take<Matrix>(size_, size_);
  }

  Residuals ResidualsAt(const Coefficients& coefficients) const override {
    Pass pass = pass_;
    pass.coefficients = Flat(coefficients);
    const std::vector<double> numbers = Run(PassKind::kResiduals, std::move(pass));
    FlatReader reader(numbers);
    return {reader.Take<Coefficients>(coefficients.rows(), coefficients.cols()),
            reader.Take<Vector>(coefficients.cols()), Matrix(0, coefficients.cols())};
  }

  Factorization Factor(const Vector& ridge) const override {
    if (triangle_.empty()) triangle_ = Run(PassKind::kTriangle, pass_);
    FlatReader reader(triangle_);
    const double weight = reader.Number();
    return FactorTriangle(x_, reader.Take<Matrix>(size_, 2 * size_), weight, ridge);
  }

  // Up to here it costs about as much as carrying the row, and saves the refinement's pass.
  bool FactorIsCheap() const override { return size_ <= 32; }

 private:
  std::vector<double> Run(PassKind kind, Pass pass) const {
    pass.kind = kind;
    x_.CountPass();
    return cluster_.Numbers(pass);
  }

  Cluster& cluster_;
  const Pass pass_;
  const DesignMatrix& x_;
  const Index size_;
  mutable std::vector<double> triangle_;
};

// The last kLoss pass of one fit. It has no penalty in it, so it serves the next lambda too.
struct LastLoss {
  Coefficients coefficients;
  HessianPart hessian = HessianPart::kNone;
  std::vector<double> numbers;
};

class RemoteObjective final : public Objective {
 public:
  // Every point brings the `eager` part of its Hessian in the same pass. With the `constants`
  // of FitTotals, the last one brings those.
  RemoteObjective(Cluster& cluster, Pass pass, const DesignMatrix& x,
                  const Penalty& coefficient_penalty, HessianPart eager, LastLoss& last,
                  Vector constants, Coefficients origin)
      : Objective(coefficient_penalty, x.watch(), pass.softmax()),
        cluster_(cluster),
        pass_(std::move(pass)),
        x_(x),
        eager_(eager),
        last_(last),
        constants_(std::move(constants)),
        origin_(std::move(origin)) {}

  Point At(Coefficients coefficients) const override {
    FlatReader reader(LossSum(coefficients, eager_));
    Point point{coefficients, reader.Number(),
                reader.Take<Coefficients>(coefficients.rows(), coefficients.cols()),
                Matrix(0, coefficients.cols())};
    AddPenalty(point);
    return point;
  }

  Point AtEnd(Coefficients coefficients) const override {
    if (constants_.size() == 0) return At(std::move(coefficients));
    Pass pass = PassAt(PassKind::kFitTotals, coefficients);
    pass.direction = Flat(constants_);
    Point point{.coefficients = coefficients,
                .value = cluster_.Numbers(pass).back(),
                .gradient = Coefficients::Zero(coefficients.rows(), coefficients.cols()),
                .scores = Matrix(0, coefficients.cols())};
    AddPenalty(point);
    return point;
  }

  Coefficients HessianProduct(const Point& point, const Coefficients& direction) const override {
    return FlatReader(Step(PassKind::kHessianProduct, point, direction))
               .Take<Coefficients>(direction.rows(), direction.cols()) +
           penalty.l2.asDiagonal() * direction;
  }

  DiagonalSums HessianDiagonal(const Point& point) const override {
    FlatReader reader = HessianAt(point, HessianPart::kDiagonal);
    const Index outputs = point.coefficients.cols();
    return {reader.Take<Coefficients>(x_.width(), outputs),
            reader.Take<Coefficients>(x_.intercept() ? x_.width() : 0, outputs)};
  }

  std::vector<Matrix> HessianBlocks(const Point& point) const override {
    FlatReader reader = HessianAt(point, HessianPart::kBlocks);
    std::vector<Matrix> blocks(point.coefficients.cols());
    for (Matrix& block : blocks) block = reader.Take<Matrix>(x_.width(), x_.width());
    return blocks;
  }

  Matrix JointHessian(const Point& point) const override {
    const Index size = point.coefficients.size();
    return HessianAt(point, HessianPart::kJoint).Take<Matrix>(size, size);
  }

  Matrix ExactInverseFactor(const Point& point, Index output) const override {
    Pass pass = pass_;
    pass.coefficients = FromOrigin(point.coefficients);
    pass.output = output;
    return RemoteSquares(cluster_, std::move(pass), x_).Factor(penalty.l2).inverse_factor;
  }

  kernels::Pair ScoreChanges(const Point& point, const Coefficients& direction) const override {
    const std::vector<double> sums = Step(PassKind::kScoreChanges, point, direction);
    return {sums[0], sums[1]};
  }

 private:
  std::vector<double> FromOrigin(Coefficients coefficients) const {
    if (origin_.size() > 0) coefficients += origin_;
    return Flat(coefficients);
  }

  Pass PassAt(PassKind kind, const Coefficients& coefficients) const {
    x_.CountPass();
    Pass pass = pass_;
    pass.kind = kind;
    pass.coefficients = FromOrigin(coefficients);
    return pass;
  }

  std::vector<double> Step(PassKind kind, const Point& point, const Coefficients& direction) const {
    Pass pass = PassAt(kind, point.coefficients);
    pass.direction = Flat(direction);
    return cluster_.Numbers(pass);
  }

  const std::vector<double>& LossSum(const Coefficients& coefficients, HessianPart hessian) const {
    const bool known = !last_.numbers.empty() && last_.coefficients == coefficients &&
                       (hessian == HessianPart::kNone || hessian == last_.hessian);
    if (known) return last_.numbers;
    Pass pass = PassAt(PassKind::kLoss, coefficients);
    pass.hessian = hessian;
    last_ = {coefficients, hessian, cluster_.Numbers(pass)};
    return last_.numbers;
  }

  FlatReader HessianAt(const Point& point, HessianPart hessian) const {
    FlatReader reader(LossSum(point.coefficients, hessian));
    reader.Take<Vector>(1 + point.coefficients.size());
    return reader;
  }

  Cluster& cluster_;
  const Pass pass_;
  const DesignMatrix& x_;
  const HessianPart eager_;
  LastLoss& last_;
  const Vector constants_;
  const Coefficients origin_;
};

class RemoteRows final : public RowAccess {
 public:
  RemoteRows(Cluster& cluster, Pass design, const Problem& problem, Coefficients origin,
             std::unique_ptr<Cluster> sample)
      : cluster_(cluster),
        design_(std::move(design)),
        problem_(problem),
        hessian_(BestHessian(problem)),
        last_(problem.fits()),
        origin_(std::move(origin)),
        sample_(std::move(sample)) {}

  bool UsesHessian(bool /*penalised*/) const override { return hessian_ != HessianPart::kDiagonal; }

  std::unique_ptr<SquareSums> Squares(bool with_targets) override {
    Pass pass = design_;
    pass.with_targets = with_targets;
    return std::make_unique<RemoteSquares>(cluster_, std::move(pass), problem_.x);
  }

  Factorization FactorInformation(Index fit, const Coefficients& coefficients) override {
    Pass pass = PassOf(fit);
    pass.coefficients = Flat(coefficients);
    auto sums = std::make_unique<RemoteSquares>(cluster_, std::move(pass), problem_.x);
    return LeastSquares(problem_.x, std::move(sums)).Solve(Vector::Zero(problem_.x.width()));
  }

  Matrix JointHessian(const Coefficients& coefficients) override {
    return ObjectiveOf(0, problem_.PenaltyAt(0), HessianPart::kNone)
        .JointHessian({.coefficients = coefficients});
  }

  Point LossAt(Index fit, const Coefficients& coefficients) override {
    return ObjectiveOf(fit, problem_.PenaltyAt(0), HessianPart::kNone).At(coefficients);
  }

  Solution Minimize(const Request& request, std::vector<Index>* unbounded) override {
    const Penalty& penalty = request.penalty;
    // Blocks alone are not softmax's Hessian, and L-BFGS gets further on them than Newton would.
    const bool lbfgs =
        problem_.softmax() && hessian_ == HessianPart::kBlocks && !penalty.l2.isZero(0);
    const auto method = [&]() -> std::unique_ptr<Method> {
      if (penalty.has_l1()) return std::make_unique<ProximalNewton>();
      if (hessian_ == HessianPart::kDiagonal) return Newton("Newton-CG", DiagonalPreconditioner);
      if (!lbfgs) return FactoringNewton(hessian_ == HessianPart::kJoint, request.pinned);
      return Lbfgs([](const Objective& objective, const Point& point) {
        return BlockPreconditioner(objective, point, {});
      });
    };
    // Folds and unpenalised fits go on from their last point, and totals are of all fits together.
    const bool final = design_.held_from == design_.held_to && problem_.fits() == 1 &&
                       (penalty.has_l1() || !penalty.l2.isZero(0));
    const RemoteObjective objective = ObjectiveOf(
        request.fit, penalty, lbfgs ? HessianPart::kNone : hessian_,
        final ? problem_.family.FitConstant(problem_.responses, problem_.softmax_classes).intercepts
              : Vector());
    Stopping stopping = request.stopping;
    stopping.max_iterations = problem_.solver.max_iterations.value_or(1000);
    Solution solution =
        Descend(objective, StartOf(request, objective, *method()), *method(), stopping);
    if (unbounded != nullptr) *unbounded = UnboundedColumns(objective, solution, *method());
    return solution;
  }

 private:
  // The sample's fit, unless the start is warm already or all rows find that fit wild.
  Coefficients StartOf(const Request& request, const RemoteObjective& whole, Method& method) const {
    if (!sample_ || sample_->rows() == 0 || !request.start.topRows(problem_.x.features()).isZero(0))
      return request.start;
    const auto rows = static_cast<double>(sample_->rows());
    Pass pass = PassOf(request.fit);
    pass.total_weight *= rows / static_cast<double>(cluster_.rows());
    // A sample may be separable where the whole is not. One row's worth of ridge keeps it in
    // bounds.
    Penalty penalty = request.penalty;
    penalty.l2.head(problem_.x.features()).array() += 0.25 * request.curvature / rows;
    const DesignMatrix uncounted = problem_.x.Sample({});
    LastLoss last;
    const RemoteObjective objective(*sample_, std::move(pass), uncounted, penalty,
                                    HessianPart::kNone, last, {}, {});
    const double cold = objective.At(request.start).value;
    const Solution near =
        Descend(objective, request.start, method, {.tolerance = 1e-3, .max_iterations = 20});
    // The solver's first point reuses this pass.
    const bool better = !sample_->failed() && whole.At(near.coefficients).value < 2 * cold;
    return better ? near.coefficients : request.start;
  }

  Pass PassOf(Index fit) const {
    Pass pass = design_;
    pass.fit = fit;
    return pass;
  }

  RemoteObjective ObjectiveOf(Index fit, const Penalty& penalty, HessianPart eager,
                              Vector constants = {}) {
    const Index outputs = origin_.size() > 0 ? problem_.outputs_per_fit() : 0;
    return {
        cluster_, PassOf(fit), problem_.x,           penalty,
        eager,    last_[fit],  std::move(constants), origin_.middleCols(fit * outputs, outputs)};
  }

  Cluster& cluster_;
  const Pass design_;
  const Problem& problem_;
  const HessianPart hessian_;
  std::vector<LastLoss> last_;
  const Coefficients origin_;
  const std::unique_ptr<Cluster> sample_;
};

}  // namespace

absl::Status CheckSolvableRemotely(const Problem& problem) {
  if (problem.l1_share == 0) return absl::OkStatus();
  if (!problem.softmax() && BestHessian(problem) == HessianPart::kBlocks) return absl::OkStatus();
  return InvalidArgument(
      "distributed training does not cover an L1 penalty with softmax or with {} features or more; "
      "use one-vs-all, or an L1 ratio of 0",
      std::sqrt(kLargestHessian));
}

double RemoteSolverBytes(const Problem& problem) {
  const double width = problem.x.width();
  const double coefficients = width * problem.outputs();
  const HessianPart hessian = BestHessian(problem);
  // The vectors of conjugate gradients, or of L-BFGS.
  if (hessian == HessianPart::kDiagonal) return sizeof(double) * 24 * coefficients;
  // Each fit keeps its last Hessian, and the one under way has copies and a factor.
  const double side = hessian == HessianPart::kJoint ? coefficients : width;
  return sizeof(double) *
         (70 * coefficients + side * (coefficients + 6 * width * problem.outputs_per_fit()) +
          8 * std::pow(width + problem.fits(), 2));
}

std::unique_ptr<RowAccess> RemoteRowAccess(Cluster& cluster, Pass design, const Problem& problem,
                                           Coefficients origin, std::unique_ptr<Cluster> sample) {
  return std::make_unique<RemoteRows>(cluster, std::move(design), problem, std::move(origin),
                                      std::move(sample));
}

}  // namespace linserve
