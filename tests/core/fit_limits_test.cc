// Holds every way to train against its own estimate of memory, its cancellation and its progress.
// LINSERVE_TEST_FIT_SCALE=4 runs every pair of a way and a shape, on tables of that many times the
// cells, and prints what it measured.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include "tests/core/heap_meter.h"
#include "tests/core/table_shape.h"
#include "tests/core/training_case.h"

namespace linserve {
namespace {

constexpr double kMebibyte = 1 << 20;
// The server keeps a quarter of its memory for what is too small to reserve.
constexpr double kUnreservedBytes = kMebibyte;

// A way to train.
struct Way {
  std::string name;
  Spec spec;
};

std::vector<Way> Ways() {
  using enum LossKind;
  const std::vector<std::string> both = {"x0", "x1"};
  const PenaltySpec none{{0}};
  const PenaltySpec ridge{{1e-2}};
  const PenaltySpec lasso{.l1_ratio = 1};
  const LossSpec one_vs_all{.multiclass = Multiclass::kOneVsAll};
  const auto mapped = [&](FeatureMapSpec map) { return FeatureSpec{.maps = {std::move(map)}}; };
  return {
      {"ridge", {.targets = {"y"}}},
      {"ridge_given", {.targets = {"y", "z"}, .penalty = ridge}},
      {"ridge_folds", {.targets = {"y"}, .validation = {.folds = 10}}},
      {"ridge_by_time",
       {.targets = {"y"}, .penalty = ridge, .validation = {.time_column = "batch"}}},
      {"leave_one_out", {.targets = {"y"}, .validation = {ValidationMethod::kLeaveOneOut}}},
      {"least_squares", {.targets = {"y"}, .penalty = none}},
      {"hc3", {.targets = {"y"}, .penalty = none, .inference = {StandardErrors::kHc3}}},
      {"clustered_poisson",
       {.targets = {"y"},
        .loss = {kPoisson},
        .penalty = none,
        .inference = {.cluster_column = "batch"}}},
      {"lasso", {.targets = {"y"}, .penalty = lasso}},
      {"elastic_net", {.targets = {"sign"}, .penalty = {{1e-2, 1e-3}, 0.5}}},
      {"huber", {.targets = {"y"}, .loss = {kHuber}, .penalty = ridge}},
      {"quantile",
       {.targets = {"y"}, .loss = {.kind = kQuantile, .quantile = 0.9}, .penalty = ridge}},
      {"gradient_descent",
       {.targets = {"class"}, .penalty = ridge, .solver = {SolverKind::kGradientDescent}}},
      {"sgd", {.targets = {"class"}, .penalty = ridge, .solver = {SolverKind::kSgd}}},
      {"perceptron", {.targets = {"class"}, .loss = {kPerceptron}}},
      {"logistic", {.targets = {"sign"}}},
      {"softmax", {.targets = {"class"}, .penalty = {{1e-1, 1e-2}}}},
      {"softmax_errors", {.targets = {"class"}, .penalty = none}},
      {"softmax_lasso", {.targets = {"class"}, .penalty = {{1e-2, 3e-3}, 1}}},
      {"one_vs_all", {.targets = {"class"}, .loss = one_vs_all, .penalty = ridge}},
      {"one_vs_all_errors", {.targets = {"class"}, .loss = one_vs_all, .penalty = none}},
      {"one_vs_all_lasso",
       {.targets = {"class"}, .loss = one_vs_all, .penalty = {{1e-2, 3e-3}, 1}}},
      {"calibrated_hinge",
       {.targets = {"class"}, .loss = {.kind = kHinge, .calibrate = true}, .penalty = ridge}},
      {"polynomial", {.targets = {"y"}, .features = mapped({both, PolynomialSpec{{2, 8}}})}},
      {"gaussian",
       {.targets = {"sign"}, .features = mapped({both, GaussianSpec{{6}}}), .penalty = ridge}},
      {"spline_pair",
       {.targets = {"y"},
        .features = {.maps = {{both, SplineSpec()}, {both, InteractionSpec()}}},
        .penalty = ridge}},
      {"monotone",
       {.targets = {"y"},
        .features = {.maps = {{both, SplineSpec()}}, .increasing = {"x0"}},
        .penalty = ridge}},
      {"automatic", {.targets = {"y"}, .features = {.automatic = true}}},
      {"automatic_classes", {.targets = {"class"}, .features = {.automatic = true}}},
      {"negative_binomial", {.targets = {"y"}, .loss = {kNegativeBinomial}, .penalty = ridge}},
      {"absorbed", {.targets = {"y"}, .absorb_columns = {"batch"}}},
      {"absorbed_poisson",
       {.targets = {"y"},
        .loss = {kPoisson},
        .inference = {.cluster_column = "batch", .second_cluster_column = "class"},
        .absorb_columns = {"batch", "class"}}},
  };
}

std::vector<TableShape> Shapes() {
  return {{.name = "tall", .rows = 50'000, .numbers = 3, .integers = 2},
          {.name = "square", .rows = 1200, .dense = 300},
          {.name = "wide", .rows = 100, .numbers = 1200},
          {.name = "some_levels", .rows = 4000, .levels = 300},
          {.name = "many_levels", .rows = 15'000, .levels = 5000},
          {.name = "text", .rows = 2000, .words = 50'000},
          {.name = "sparse", .rows = 1000, .sparse = 50'000},
          {.name = "many_classes", .rows = 1500, .numbers = 10, .classes = 80}};
}

// With about `scale` times the cells, shared out at random between the rows and the rest.
TableShape Scaled(TableShape shape, double scale, std::mt19937_64& random) {
  const double tilt = std::uniform_real_distribution(0.7, 1.4)(random);
  const auto times = [](size_t count, double factor) {
    return static_cast<size_t>(std::ceil(count * factor));
  };
  shape.rows = times(shape.rows, std::sqrt(scale) * tilt);
  for (size_t* count : {&shape.numbers, &shape.integers, &shape.levels, &shape.words, &shape.sparse,
                        &shape.dense, &shape.classes}) {
    *count = times(*count, std::sqrt(scale) / tilt);
  }
  return shape;
}

// Only the target that the spec names is in play.
Spec WithOtherTargetsDropped(Spec spec, const TableShape& shape) {
  for (const std::string name : {"y", "z", "sign", "class", "batch"}) {
    const bool used = std::ranges::count(spec.targets, name) > 0 ||
                      name == spec.validation.time_column ||
                      name == spec.inference.cluster_column || spec.absorbs(name);
    if (!used) spec.inputs.drop.push_back(name);
  }
  if (shape.levels > 0) spec.inputs.columns.push_back({"level", ColumnType::kCategory});
  return spec;
}

// Processor time, which other programs on the machine do not change.
double Seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

// One fit, which is cancelled once it has used `budget` seconds of processor time.
class WatchedFit {
 public:
  WatchedFit(const Table& table, const Spec& spec, double budget, int threads = 2)
      : budget_(budget) {
    const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, threads);
    const TrainContext context{.cancelled = [&] { return Look(); },
                               .progress = [&](const Progress& now) { Note(now); },
                               .reserve_memory = [&](size_t bytes) { return Reserve(bytes); }};
    tbb::task_arena(threads).execute([&] {
      Look();
      heap::TakePeak();
      status = Train(table, spec, context).status();
      Look();
    });
    Reserve(0).IgnoreError();
    seconds = Seconds(CLOCK_PROCESS_CPUTIME_ID) - start_;
    if (cancelled_at_ > 0) seconds_to_stop = seconds - cancelled_at_;
  }

  absl::Status status;
  double seconds = 0;
  double peak = 0;
  double most_reserved = 0;
  double most_unreserved = 0;                    // at any moment
  std::atomic<double> longest_without_look = 0;  // on one thread
  double seconds_to_stop = 0;
  bool progress_fell = false;

 private:
  bool Look() {
    thread_local std::pair<double, double> last;  // a fit's start, and the thread's time
    const double now = Seconds(CLOCK_THREAD_CPUTIME_ID);
    const auto [fit, then] = std::exchange(last, {start_, now});
    if (fit == start_ && now - then > longest_without_look) longest_without_look = now - then;
    if (cancelled_at_ > 0) return true;
    // The process's clock is the slower to read.
    if (std::floor(500 * now) == std::floor(500 * then)) return false;
    const double used = Seconds(CLOCK_PROCESS_CPUTIME_ID) - start_;
    if (used > budget_) cancelled_at_ = used;
    return used > budget_;
  }

  void Note(const Progress& now) {
    progress_fell |=
        now.stage < shown_.stage || now.fraction < shown_.fraction || !(now.fraction < 1);
    shown_ = now;
  }

  absl::Status Reserve(size_t bytes) {
    const auto held = static_cast<double>(heap::TakePeak() - held_before_);
    peak = std::max(peak, held);
    most_unreserved = std::max(most_unreserved, held - reserved_);
    reserved_ = static_cast<double>(bytes);
    most_reserved = std::max(most_reserved, reserved_);
    return absl::OkStatus();
  }

  const double budget_;
  const double start_ = Seconds(CLOCK_PROCESS_CPUTIME_ID);
  const int64_t held_before_ = heap::InUse();
  std::atomic<double> cancelled_at_ = 0;
  double reserved_ = 0;
  Progress shown_;
};

double AskedScale() {
  const char* asked = std::getenv("LINSERVE_TEST_FIT_SCALE");
  return asked == nullptr ? 0 : std::stod(asked);
}

// The promise is a second. Small tables must do better, so that what grows with them shows.
double SecondsAllowed() {
  const double slowness = heap::Measured() ? 1 : 20;  // of a sanitizer
  return slowness * (AskedScale() > 1 ? 1 : 0.25);
}

void ExpectWithinLimits(const WatchedFit& fit) {
  EXPECT_LE(fit.most_unreserved, kUnreservedBytes) << "reserved " << fit.most_reserved;
  EXPECT_LE(fit.longest_without_look, SecondsAllowed());
  EXPECT_LE(fit.seconds_to_stop, SecondsAllowed());
  EXPECT_FALSE(fit.progress_fell);
}

class FitLimits : public testing::TestWithParam<size_t> {};

TEST_P(FitLimits, StaysWithinItsReservationAndStopsWhenCancelled) {
  const Way way = Ways()[GetParam()];
  const std::vector<TableShape> shapes = Shapes();
  const bool all = AskedScale() > 0;
  const double scale = all ? AskedScale() : 1;
  size_t trained = 0;
  for (size_t s = 0; s < shapes.size(); ++s) {
    if (!all && (s + GetParam()) % 2 == 0) continue;
    std::mt19937_64 random(100 * GetParam() + s);
    const TableShape shape = Scaled(shapes[s], scale, random);
    SCOPED_TRACE(shape.name);
    const Table table = RandomTable(shape, random());
    const Spec spec = WithOtherTargetsDropped(way.spec, shape);
    const int threads = random() % 4 == 0 ? 6 : 2;
    const WatchedFit fit(table, spec, all ? scale : 0.3, threads);
    // Some pairs are refused, such as leaving out each of many rows of a wide table.
    if (absl::IsInvalidArgument(fit.status) || absl::IsResourceExhausted(fit.status)) continue;
    ++trained;
    ASSERT_TRUE(fit.status.ok() || absl::IsCancelled(fit.status)) << fit.status;
    ExpectWithinLimits(fit);
    if (all) {
      fmt::print(
          "{:18} {:12} {} threads, {:9} {:5.2f} s, peak {:6.1f} MiB, reserved {:5.2f} times that, "
          "unreserved {:.1f} MiB, unwatched {:.2f} s, stopped in {:.2f} s\n",
          way.name, shape.name, threads, fit.status.ok() ? "finished" : "cancelled", fit.seconds,
          fit.peak / kMebibyte, fit.most_reserved / fit.peak, fit.most_unreserved / kMebibyte,
          fit.longest_without_look.load(), fit.seconds_to_stop);
    }
    if (!fit.status.ok()) continue;
    // A lasso reserves for its largest working set, since it cannot know how sparse it will be.
    if (heap::Measured() && spec.penalty.l1_ratio == 0) {
      EXPECT_LE(fit.most_reserved, 4 * fit.peak + 64 * kMebibyte);
    }
    const WatchedFit cut(table, spec, fit.seconds * std::uniform_real_distribution()(random),
                         threads);
    EXPECT_TRUE(cut.status.ok() || absl::IsCancelled(cut.status)) << cut.status;
    ExpectWithinLimits(cut);
  }
  EXPECT_GT(trained, 0);
}

INSTANTIATE_TEST_SUITE_P(EachWay, FitLimits, testing::Range<size_t>(0, Ways().size()),
                         [](const auto& info) { return Ways()[info.param].name; });

}  // namespace
}  // namespace linserve
