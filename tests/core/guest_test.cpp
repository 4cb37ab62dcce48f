// The library inside someone else's process: its callback, its environment and its floating-point modes.
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <cfenv>
#include <cstdlib>
#include <thread>

#include "scale.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Guest);

#ifdef __x86_64__
unsigned modes() { return _mm_getcsr() & ~0x3fU; }  // Without the flags that arithmetic raises.
void flush_to_zero() { _mm_setcsr(modes() | 0x8040); }
#else
unsigned modes() { return __builtin_aarch64_get_fpcr(); }
void flush_to_zero() { __builtin_aarch64_set_fpcr(modes() | 1U << 24); }
#endif

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST_P(Guest, ProgressComesInOrderOnTheCallingThread) {
  const Table data = make_table(1, Pattern::blobs, 5000, 20);
  std::vector<std::pair<std::string, int64_t>> steps;
  const auto note = [&, caller = std::this_thread::get_id()](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    EXPECT_LE(progress.done, progress.total);
    // A slow step may be reported again, and slow checks at all.
    const std::pair step(std::string(progress.stage), progress.done);
    if (step.first != "checking" && (steps.empty() || steps.back() != step)) steps.push_back(step);
    return true;
  };
  const KMeansResult result = fit(data, 3, {.max_iter = 1, .execution = {.threads = 3, .progress = note}});
  EXPECT_EQ(steps, (decltype(steps){{"seeding", 1}, {"seeding", 2}, {"iterating", 0}, {"iterating", 1}}));
  expect_same_fit(result, fit(data, 3, {.max_iter = 1}));
}

TEST_P(Guest, TheCallbackCancelsAtOnce) {
  const Table data = make_table(1, Pattern::noise, 5000, 20);
  for (const std::string_view stage : {"seeding", "iterating"}) {
    int refusals = 0;
    const auto refuse = [&](const Progress& progress) {
      if (progress.stage == stage && progress.done >= 2) ++refusals;
      return refusals == 0;
    };
    EXPECT_EQ(message_of<Cancelled>([&] { fit(data, 8, {.execution = {.threads = 3, .progress = refuse}}); }),
              "cancelled by the progress callback");
    EXPECT_EQ(refusals, 1);
  }
}

TEST_P(Guest, TheCallbacksOwnExceptionComesThrough) {
  const auto fail = [](const Progress&) -> bool { throw std::domain_error("mine"); };
  EXPECT_EQ(message_of<std::domain_error>([&] { fit(column({1, 2}), 2, {.execution = {.progress = fail}}); }), "mine");
}

TEST_P(Guest, TheCallbackMayCallTheLibrary) {
  const Table data = make_table(1, Pattern::blobs, 500, 4);
  const auto nested = [](const Progress&) { return label(column({3}), column({0, 4})).labels[0] == 1; };
  expect_same_fit(fit(data, 4, {.execution = {.progress = nested}}), fit(data, 4));
}

TEST_P(Guest, TheCallersFloatingPointModesChangeNothingAndAreKept) {
  // The squared distances are subnormal.
  Table data = make_table(1, Pattern::blobs, 5000, 3);
  for (double& value : data.values) value *= 1e-158;
  const KMeansOptions options{.max_iter = 5, .execution = {.threads = 3}};
  const KMeansResult expected = fit(data, 5, options);
  ASSERT_GT(expected.inertia, 0);

  std::fenv_t normal;
  std::fegetenv(&normal);
  for (const int rounding : {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(rounding);
    flush_to_zero();
    feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
    const unsigned before = modes();
    const KMeansResult result = fit(data, 5, options);
    const unsigned after_fit = modes();
    EXPECT_THROW(fit(data, 0), InvalidInput);
    const unsigned after_error = modes();
    std::fesetenv(&normal);
    EXPECT_EQ(after_fit, before);
    EXPECT_EQ(after_error, before);
    expect_same_fit(result, expected);
  }
}

bool upset_modes() {
  std::fesetround(FE_UPWARD);
  flush_to_zero();
  return true;
}

/// Only one of its calls upsets the modes, so that another's guard cannot stand in for the one under test.
class UpsettingSource : public ViewSource {
 public:
  UpsettingSource(const MatrixView& view, bool in_read) : ViewSource(view), in_read_(in_read) {}

  [[nodiscard]] int64_t rows() const override {
    if (!in_read_ && !reading_) upset_modes();
    return ViewSource::rows();
  }
  void read(int64_t first, int64_t count, void* out) override {
    reading_ = true;
    ViewSource::read(first, count, out);
    reading_ = false;
    if (in_read_) upset_modes();
  }

 private:
  bool in_read_, reading_ = false;
};

TEST(Callbacks, ThatChangeTheFloatingPointModesChangeNoBit) {
  const Table data = make_table(1, Pattern::noise, 20'000, 3), queries = make_table(2, Pattern::noise, 50, 3);
  const auto scores = [](auto& rows, KMeansOptions options) {
    options.max_iter = 3;
    return kmeans(rows, 5, options).scores;
  };
  const unsigned before = modes();
  const std::vector<double> expected = scores(data, {});
  EXPECT_EQ(scores(data, {.execution = {.progress = [](const Progress&) { return upset_modes(); }}}), expected);
  EXPECT_EQ(scores(data, {.execution = {.threads = 2, .submit = [](const auto& job) { job(), upset_modes(); }}}),
            expected);
  EXPECT_EQ(scores(data, {.checkpoint = {.save = [](std::string_view) { upset_modes(); }, .every_seconds = 0}}),
            expected);

  const KMeansModel model{.centers = queries};
  for (const bool in_read : {true, false}) {
    UpsettingSource source(data, in_read);
    EXPECT_EQ(scores(source, {}), expected);
    EXPECT_TRUE(nearest(source, queries).distances == nearest(data, queries).distances);
    EXPECT_TRUE(predict(model, source, {true}).probabilities == predict(model, data, {true}).probabilities);
  }

  const Table logp = make_table(3, Pattern::noise, 50, 3);
  const auto block = [&](int64_t first, int64_t count) {
    upset_modes();
    return ArrayView(&queries(first, 0), {count, queries.cols});
  };
  const KLOptions each_row{.reduction = KLReduction::none, .logits = true};
  EXPECT_EQ(kl_divergence(logp, block, each_row).rows, kl_divergence(logp, queries, each_row).rows);
  EXPECT_EQ(modes(), before);
}

TEST(Version, IsThatOfTheHeaders) {
  EXPECT_EQ(version(), std::to_string(NEARKIT_VERSION_MAJOR) + "." + std::to_string(NEARKIT_VERSION_MINOR) + "." +
                           std::to_string(NEARKIT_VERSION_PATCH));
}

TEST(Environment, GivesTheDefaultTarget) {
  std::string fastest;
  for (const TargetInfo& target : targets()) {
    if (target.kind == TargetKind::cpu && target.available) fastest = target.name;
  }
  const Variable variable("NEARKIT_TARGET", "baseline");
  EXPECT_EQ(kmeans(column({1}), 1).target, "baseline");
  EXPECT_EQ(kmeans(column({1}), 1, {.execution = {.target = "auto"}}).target, fastest);
}

TEST(Environment, BadValuesAreNamed) {
  const auto refusal = [](const char* name, const char* value) {
    const Variable variable(name, value);
    return message_of([] { kmeans(column({1}), 1); });
  };
  EXPECT_EQ(refusal("NEARKIT_THREADS", "2x"), "NEARKIT_THREADS is '2x', which is not a number of threads");
  EXPECT_EQ(refusal("NEARKIT_THREADS", "-1"), "NEARKIT_THREADS is '-1', which is not a number of threads");
  EXPECT_EQ(refusal("NEARKIT_METHOD", "fast"),
            "NEARKIT_METHOD is 'fast'; the choices are auto, plain, or a list such as bytes,no-bounds");
}

TEST(Targets, GpuWarnsWhenItMeansTheCpu) {
  const KMeansResult result = kmeans(column({1}), 1, {.execution = {.target = "gpu"}});
  const bool on_cpu = std::ranges::count(target_names(TargetKind::cpu), result.target) > 0;
  EXPECT_EQ(result.warnings.size(), on_cpu ? 1 : 0);
}

TEST(Targets, AnIndexKeepsTheTargetAndTheWarningsOfItsBuilding) {
  const Table rows = column({1, 2});
  for (const Execution& building :
       {Execution{.target = "gpu"}, Execution{.target = "baseline", .profile = Profile("absent")}}) {
    const NearestResult expected = nearest(rows, rows, {.execution = building});
    const SearchIndex index(rows, {.execution = building});
    const Interpolator interpolator(rows, rows, {.execution = building});
    EXPECT_EQ(index.search(rows).target, expected.target);
    EXPECT_EQ(index.search(rows).warnings, expected.warnings);
    EXPECT_EQ(interpolator.interpolate(rows).target, expected.target);
    EXPECT_EQ(interpolator.interpolate(rows).warnings, expected.warnings);
  }
}

}  // namespace
}  // namespace nearkit::test
