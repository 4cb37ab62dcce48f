// Every function and method of release 0.1, with and without its options. Arguments come in braces and as
// temporaries too, since a new overload or constructor can make those ambiguous.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "caller.h"
#include "nearkit/nearkit.h"

namespace nearkit::test {
namespace {

class Calls : public testing::Test {
 protected:
  const Matrix<double> rows_ = four_rows(), centers_ = two_centers();
  const Execution execution_{.threads = 1, .target = "baseline"};
};

TEST_F(Calls, VersionAndTargets) {
  const std::string text(returns<std::string_view>(version()));
  EXPECT_EQ(std::ranges::count(text, '.'), 2);
  EXPECT_EQ(text.find_first_not_of("0123456789."), std::string::npos);

  const TargetInfo first = returns<std::vector<TargetInfo>>(targets()).at(0);
  EXPECT_EQ(first.name, "baseline");
  EXPECT_TRUE(first.kind == TargetKind::cpu && first.available && !first.description.empty());
}

TEST_F(Calls, Execution) {
  int reports = 0;
  const auto progress = [&](const Progress& now) {
    ++reports;
    return !now.stage.empty() && now.done <= now.total;
  };
  std::vector<std::function<void()>> jobs;
  const auto submit = [&](std::function<void()> job) { jobs.push_back(std::move(job)); };
  const Profile missing(std::string("no such profile"));
  const KMeansResult fit = kmeans(rows_, 2, {.execution = {2, "baseline", 1 << 30, progress, submit, missing}});
  for (const auto& job : jobs) job();
  EXPECT_EQ(fit.inertia, 4);
  EXPECT_EQ(fit.target, "baseline");
  EXPECT_EQ(fit.warnings.size(), 1U);
  EXPECT_GT(reports, 0);

  Execution execution;
  execution.profile = missing;
  EXPECT_EQ(assign(rows_, centers_, {.execution = execution}).warnings.size(), 1U);
  EXPECT_TRUE(assign(rows_, centers_, {.execution = {.target = "auto", .profile = {}}}).warnings.empty());
  EXPECT_EQ(assign(rows_, centers_, {.execution = {.profile = Profile("no such profile")}}).warnings.size(), 1U);
}

TEST_F(Calls, Failures) {
  EXPECT_THROW(kmeans(rows_, (int64_t{1} << 32) + 2), InvalidInput);
  EXPECT_THROW(kmeans(Matrix<double>{1, 1, {std::nan("")}}, 1), InvalidInput);
  EXPECT_THROW(kmeans(rows_, 2, {.execution = {.target = "abacus"}}), InvalidInput);
  EXPECT_THROW(kmeans(rows_, 2, {.execution = {.progress = [](const Progress&) { return false; }}}), Cancelled);
}

TEST_F(Calls, KMeans) {
  EXPECT_EQ(returns<KMeansResult>(kmeans(rows_, 2)).inertia, 4);
  EXPECT_EQ(kmeans({rows_.values.data(), 4, 2}, 2, {}).inertia, 4);
  EXPECT_EQ(kmeans(four_rows(), 2, {.weights = std::vector<double>(4, 3)}).inertia, 12);
  EXPECT_EQ(kmeans(rows_, 4, {Init::random}).inertia, 0);

  const KMeansResult fit = kmeans(rows_, 2, {.initial_centers = Matrix<float>{2, 2, {0, 0, 10, 0}}});
  EXPECT_EQ(fit.centers.values, centers_.values);
  EXPECT_EQ(fit.labels, (Int32s{0, 0, 1, 1}));
  EXPECT_EQ(fit.counts, (Int64s{2, 2}));
  EXPECT_EQ(fit.scores, (Reals{2, 1}));
  EXPECT_EQ(fit.iterations, 1);
  EXPECT_TRUE(fit.converged);
}

TEST_F(Calls, Checkpoint) {
  std::string state;
  const KMeansResult fit = kmeans(rows_, 2, {.checkpoint = {.save = [&](std::string_view now) { state = now; }}});
  ASSERT_FALSE(state.empty());
  EXPECT_EQ(kmeans(rows_, 2, {.checkpoint = {.saved = state}}).centers.values, fit.centers.values);
  EXPECT_THROW(kmeans(rows_, 3, {.checkpoint = {state}}), InvalidInput);
}

TEST_F(Calls, Assign) {
  EXPECT_EQ(returns<AssignResult>(assign(rows_, centers_)).labels, (Int32s{0, 0, 1, 1}));
  EXPECT_EQ(assign({rows_.values.data(), 4, 2}, {centers_.values.data(), 2, 2}, {}).distances, Reals(4, 1));
  EXPECT_EQ(assign(four_rows(), two_centers(), {.weights = std::array{1, 2, 3, 4}}).inertia, 10);
  // The bits of 1 and 2.
  const Matrix<Float16> half{1, 2, {{0x3C00}, {0x4000}}};
  const Matrix<BFloat16> upper{1, 2, {{0x4000}, {0x3F80}}};
  EXPECT_EQ(assign(half, upper).inertia, 2);
  EXPECT_NEAR(assign(half, upper, {Metric::cosine}).inertia, 0.2, 1e-12);
}

TEST_F(Calls, Aggregate) {
  const Int32s labels{0, 0, 1, 1};
  EXPECT_EQ(returns<AggregateResult>(aggregate(rows_, labels, 2)).sums.values, (Reals{0, 2, 20, 2}));
  EXPECT_EQ(aggregate(rows_, {labels.data(), 4}, 3, {}).counts, (Int64s{2, 2, 0}));
  EXPECT_EQ(aggregate(four_rows(), Int64s{0, 0, 1, 1}, 2, {.weights = Reals{1, 2, 3, 4}}).weights, (Reals{3, 7}));
}

TEST_F(Calls, InclusiveScan) {
  Int64s integers(3);
  EXPECT_FALSE(returns<ScanResult>(inclusive_scan(Int32s{1, 2, 3}, integers)).target.empty());
  EXPECT_EQ(integers, (Int64s{1, 3, 6}));
  EXPECT_EQ(inclusive_scan(std::array{4, 5, 6}, std::span(integers), {execution_}).target, "baseline");
  EXPECT_EQ(integers, (Int64s{4, 9, 15}));

  Reals reals(3);
  EXPECT_FALSE(returns<ScanResult>(inclusive_scan(Reals{0.5, 1, 2}, reals)).target.empty());
  EXPECT_EQ(reals, (Reals{0.5, 1.5, 3.5}));
  EXPECT_EQ(inclusive_scan(integers, std::span(reals), {.execution = execution_}).target, "baseline");
  EXPECT_EQ(reals, (Reals{4, 13, 28}));
}

TEST_F(Calls, GroupRows) {
  const auto groups = returns<GroupResult>(group_rows(Int32s{7, 3, 7}));
  EXPECT_EQ(groups.labels, (Int64s{3, 7}));
  EXPECT_EQ(groups.offsets, (Int64s{0, 1, 3}));
  EXPECT_EQ(groups.order, (Int64s{1, 0, 2}));
  EXPECT_FALSE(groups.ordered);
  EXPECT_TRUE(group_rows(groups.labels, {execution_}).ordered);
}

TEST_F(Calls, GatherRows) {
  Reals out(4);
  EXPECT_FALSE(returns<GatherResult>(gather_rows(rows_, Int64s{3, 1}, out)).target.empty());
  EXPECT_EQ(out, (Reals{10, 2, 0, 2}));
  EXPECT_EQ(gather_rows(rows_, std::array{2}, {out.data(), ElementType::float64, 2}, {execution_}).target, "baseline");
  EXPECT_EQ(out, (Reals{10, 0, 0, 2}));
}

TEST_F(Calls, Reconstruct) {
  Reals out(8);
  EXPECT_FALSE(returns<ReconstructResult>(reconstruct(rows_, centers_, out)).target.empty());
  EXPECT_EQ(out, (Reals{0, 1, 0, 1, 10, 1, 10, 1}));
  reconstruct(Matrix<double>{1, 2, {1, 0}}, two_centers(), std::span(out).first(2), {.metric = Metric::cosine});
  EXPECT_EQ(out[0], 10);
}

TEST_F(Calls, Nearest) {
  EXPECT_EQ(returns<NearestResult>(nearest(rows_, centers_)).indices.values, (Int64s{0, 2}));
  EXPECT_EQ(nearest({rows_.values.data(), 4, 2}, two_centers(), {3}).distances.values, (Reals{1, 1, 101, 1, 1, 101}));
  EXPECT_EQ(nearest(four_rows(), centers_, {.metric = Metric::dot}).distances.values, (Reals{2, 102}));
}

TEST_F(Calls, PairwiseDistances) {
  EXPECT_EQ(returns<PairwiseResult>(pairwise_distances(centers_, centers_)).distances.values, (Reals{0, 100, 100, 0}));
  EXPECT_EQ(pairwise_distances(two_centers(), {rows_.values.data(), 2, 2}, {Metric::dot}).distances.values,
            (Reals{0, 2, 0, 2}));
}

TEST_F(Calls, SearchIndex) {
  const SearchIndex index(four_rows());
  EXPECT_EQ(returns<NearestResult>(index.search(centers_)).indices.values, (Int64s{0, 2}));
  EXPECT_EQ(index.search({centers_.values.data(), 2, 2}, {.k = 2}).indices.values, (Int64s{0, 1, 2, 3}));
  EXPECT_EQ(returns<MatrixView>(index.base()).rows(), 4);
  EXPECT_EQ(returns<Metric>(index.metric()), Metric::l2);

  SearchIndex other({rows_.values.data(), 4, 2}, {.metric = Metric::dot});
  const SearchIndex copy = other;
  other = index;
  EXPECT_EQ(copy.metric(), Metric::dot);
  EXPECT_EQ(other.metric(), Metric::l2);
}

TEST_F(Calls, TrainAndPredict) {
  const PerLabelModel classifier = returns<TrainResult>(train(rows_, Int32s{3, 3, 7, 7}, 1)).model;
  EXPECT_EQ(classifier.labels, (Int64s{3, 7}));
  EXPECT_EQ(classifier.offsets, (Int64s{0, 1, 2}));
  EXPECT_EQ(classifier.centers.values, centers_.values);
  EXPECT_EQ(train(four_rows(), std::array{3, 3, 7, 7}, 1, {.weights = Reals{1, 3, 3, 1}}).model.centers.values,
            (Reals{0, 1.5, 10, 0.5}));
  EXPECT_EQ(returns<PredictResult<int64_t>>(predict(classifier, rows_)).labels, (Int64s{3, 3, 7, 7}));
  EXPECT_EQ(predict(classifier, two_centers(), {.probabilities = true}).probabilities.values, (Reals{1, 0, 0, 1}));

  const KMeansModel clusters{centers_};
  EXPECT_EQ(returns<PredictResult<int32_t>>(predict(clusters, rows_)).labels, (Int32s{0, 0, 1, 1}));
  EXPECT_EQ(predict(clusters, {centers_.values.data(), 2, 2}, {true}).probabilities.values, (Reals{1, 0, 0, 1}));
}

TEST_F(Calls, RowSource) {
  static_assert(std::has_virtual_destructor_v<RowSource>);
  MatrixSource source(rows_);
  EXPECT_EQ(returns<KMeansResult>(kmeans(source, 2)).inertia, 4);
  EXPECT_EQ(kmeans(source, 2, {.initial_centers = two_centers(), .weights = Reals(4, 3)}).inertia, 12);
  EXPECT_EQ(returns<NearestResult>(nearest(source, centers_)).indices.values, (Int64s{0, 2}));
  EXPECT_EQ(nearest(source, two_centers(), {.k = 2}).indices.values, (Int64s{0, 1, 2, 3}));

  const PerLabelModel classifier{{3, 7}, {0, 1, 2}, centers_};
  EXPECT_EQ(returns<PredictResult<int64_t>>(predict(classifier, source)).labels, (Int64s{3, 3, 7, 7}));
  EXPECT_EQ(predict(classifier, source, {.probabilities = true}).probabilities.rows, 4);
  const KMeansModel clusters{.centers = centers_};
  EXPECT_EQ(returns<PredictResult<int32_t>>(predict(clusters, source)).labels, (Int32s{0, 0, 1, 1}));
  EXPECT_EQ(predict(clusters, source, {.probabilities = true}).probabilities.rows, 4);
}

TEST_F(Calls, Quantize) {
  const std::array<uint8_t, 6> pixels{10, 12, 200, 202, 10, 12};
  const ImageView grey{pixels.data(), 2, 2, 1};
  const auto result = returns<QuantizeResult>(quantize(grey, 2));
  EXPECT_EQ(result.palette.values, (std::vector<uint8_t>{11, 201}));
  EXPECT_EQ(result.indices.values, (Int32s{0, 0, 1, 1}));
  EXPECT_EQ(result.counts, (Int64s{2, 2}));
  EXPECT_NEAR(result.psnr, 20 * std::log10(255), 1e-9);
  EXPECT_EQ(quantize({pixels.data(), 2, 1}, 2, {ColorSpace::lab, true}).palette.cols, 3);
  EXPECT_EQ(quantize({.pixels = pixels.data(), .width = 2, .height = 1}, 1, {.seed = 1}).counts, Int64s{2});
}

TEST_F(Calls, Interpolate) {
  const Matrix<double> points{2, 2, {0, 0, 4, 0}}, values{2, 1, {10, 50}}, query{1, 2, {1, 0}};
  const Grid grid{2, 1, Bounds{0, -1, 4, 1}};
  EXPECT_NEAR(returns<InterpolateResult>(interpolate(points, values, query)).values(0, 0), 20, 1e-4);
  EXPECT_NEAR(interpolate(points, values, {query.values.data(), 1, 2}, {.power = 2}).values(0, 0), 14, 1e-4);
  EXPECT_NEAR(returns<InterpolateResult>(interpolate(points, values, grid)).values(1, 0), 40, 1e-4);

  const InterpolateResult votes = interpolate(points, Matrix<int32_t>{2, 1, {3, 7}}, {.width = 3, .height = 1},
                                              {.mode = InterpolateMode::majority, .radius = 1});
  EXPECT_EQ(votes.classes, (Int64s{3, -9999, 7}));
  EXPECT_EQ(votes.no_class, -9999);
  EXPECT_EQ(votes.bounds.xmax, 4);
}

TEST_F(Calls, Interpolator) {
  const Matrix<double> points{2, 2, {0, 0, 4, 0}}, values{2, 1, {10, 50}}, query{1, 2, {1, 0}};
  const Grid grid{.width = 2, .height = 1, .bounds = {{0, -1, 4, 1}}};
  const Interpolator index = {points, values};
  EXPECT_NEAR(returns<InterpolateResult>(index.interpolate(query)).values(0, 0), 20, 1e-4);
  EXPECT_NEAR(returns<InterpolateResult>(index.interpolate(grid)).values(1, 0), 40, 1e-4);
  EXPECT_EQ(index.interpolate({query.values.data(), 1, 2}, {execution_}).target, "baseline");
  EXPECT_EQ(index.interpolate({.width = 2, .height = 1}, {.execution = execution_}).target, "baseline");
  EXPECT_EQ(returns<int64_t>(index.size()), 2);
  EXPECT_GT(returns<int64_t>(index.bytes()), 0);

  Interpolator other(points, Matrix<float>{2, 1, {1, 5}}, {.k = 1});
  const Interpolator copy = other;
  other = index;
  EXPECT_NEAR(copy.interpolate(query).values(0, 0), 1, 1e-4);
  EXPECT_NEAR(other.interpolate(query).values(0, 0), 20, 1e-4);
}

template <class Block>
constexpr bool kTakesBlocks =
    requires(ArrayView logp, Block (*reference)(int64_t, int64_t)) { kl_divergence(logp, reference); };

TEST_F(Calls, KLDivergence) {
  static_assert(kTakesBlocks<ArrayView> && kTakesBlocks<MatrixView> && kTakesBlocks<const Matrix<float>&>);
  static_assert(!kTakesBlocks<Matrix<float>>);

  // The first rows differ, and the second rows are equal.
  const double half = std::log(0.5), first = std::log(4.0 / 3) / 2, within = 1e-6;
  const Matrix<double> logp{2, 2, Reals(4, half)}, reference{2, 2, {std::log(0.25), std::log(0.75), half, half}};
  const KLOptions sum{KLReduction::sum};
  EXPECT_NEAR(returns<KLResult>(kl_divergence(logp, reference)).value, first / 2, within);
  EXPECT_NEAR(kl_divergence(Reals(2, half), {reference.values.data(), {2}}, {}).value, first, within);
  EXPECT_NEAR(kl_divergence(MatrixView(logp), reference, {.mask = Int32s{1, 0}}).value, first, within);

  const std::map<std::string, ArrayView> batch{{"teacher", reference}};
  EXPECT_NEAR(returns<KLResult>(kl_divergence(logp, batch, "teacher")).value, first / 2, within);
  EXPECT_NEAR(kl_divergence(logp, {{"teacher", reference}}, "teacher", sum).value, first, within);

  const auto blocks = [&](int64_t row, int64_t count) { return MatrixView(&reference(row, 0), count, 2); };
  const std::function<ArrayView(int64_t, int64_t)> function = blocks;
  EXPECT_NEAR(returns<KLResult>(kl_divergence(logp, blocks)).value, first / 2, within);
  EXPECT_NEAR(kl_divergence(logp, function, sum).value, first, within);

  Reals gradient(4);
  const KLResult rows = kl_divergence(logp, reference, {.reduction = KLReduction::none, .gradient = gradient});
  EXPECT_NEAR(rows.rows.at(0), first, within);
  EXPECT_NEAR(gradient[3], 0.5, within);
  std::array<float, 4> narrow{};
  kl_divergence(logp, reference, {.gradient = std::span<float>(narrow)});
  EXPECT_NEAR(narrow[3], 0.25, within);
}

}  // namespace
}  // namespace nearkit::test
