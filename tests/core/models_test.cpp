#include "nearkit/models.h"

#include <cstring>
#include <map>
#include <numeric>

#include "child.h"
#include "fixture.h"
#include "nearkit/gather.h"

namespace nearkit::test {
namespace {

NEARKIT_SUITE(Classifier);
NEARKIT_SUITE(Gather);

using Labels = std::vector<int64_t>;

Table rows_at(const Table& table, const Labels& rows) {
  Table part{std::ssize(rows), table.cols, {}};
  for (const int64_t row : rows) part.values.insert(part.values.end(), &table(row, 0), &table(row, 0) + table.cols);
  return part;
}

Labels span(int64_t from, int64_t to) {
  Labels all(to - from);
  std::iota(all.begin(), all.end(), from);
  return all;
}

Table centers_of(const PerLabelModel& model, size_t label) {
  return rows_at(model.centers, span(model.offsets[label], model.offsets[label + 1]));
}

/// The definition, from the oracle's distances.
PredictResult<int64_t> expected_prediction(const PerLabelModel& model, const Table& data) {
  std::vector<std::vector<double>> least(model.labels.size());
  for (size_t l = 0; l < least.size(); ++l) least[l] = oracle::assign(data, centers_of(model, l)).distances;
  const auto count = static_cast<double>(least.size());
  PredictResult<int64_t> expected;
  for (int64_t row = 0; row < data.rows; ++row) {
    double sum = 0;
    size_t best = 0;
    for (size_t l = 0; l < least.size(); ++l) {
      sum += least[l][row];
      if (least[l][row] < least[best][row]) best = l;
    }
    expected.labels.push_back(model.labels[best]);
    for (const std::vector<double>& m : least) {
      expected.probabilities.values.push_back(count == 1 || sum == 0 ? 1 / count : (1 - m[row] / sum) / (count - 1));
    }
  }
  return expected;
}

void expect_same_model(const PerLabelModel& a, const PerLabelModel& b) {
  EXPECT_TRUE(a.labels == b.labels && a.offsets == b.offsets && a.counts == b.counts && a.scores == b.scores);
  EXPECT_TRUE(same(a.centers.values, b.centers.values));
}

TEST_P(Classifier, PredictsAsTheDefinitionDoes) {
  Dice dice(1);
  for_problems(80, 600'000, [&](const Problem& p) {
    PerLabelModel model{.offsets = {0}, .centers = p.centers};
    const auto most = dice.one_of<int64_t>({1, 3, 12, 40, 1000});
    while (model.offsets.back() < p.centers.rows) {
      model.labels.push_back(7 * std::ssize(model.labels) - 10);
      model.offsets.push_back(std::min(model.offsets.back() + dice.between(1, most), p.centers.rows));
    }
    const PredictResult expected = expected_prediction(model, p.data);
    const PredictResult actual = predict(model, p.stored.view(), {true, execution(p.threads)});
    EXPECT_EQ(actual.target, GetParam());
    ASSERT_TRUE(same(actual.labels, expected.labels));
    ASSERT_EQ(actual.probabilities.cols, std::ssize(model.labels));
    ASSERT_EQ(actual.probabilities.values.size(), expected.probabilities.values.size());
    ASSERT_TRUE(same(actual.probabilities.values, expected.probabilities.values));
    for (int64_t row = 0; row < p.data.rows; ++row) {
      const double* first = &actual.probabilities(row, 0);
      ASSERT_LE(std::abs(std::accumulate(first, first + actual.probabilities.cols, -1.0L)), 0x1p-49L);
    }
    const PredictResult alone = predict(model, p.stored.view(), {.execution = execution(p.threads)});
    ASSERT_TRUE(same(alone.labels, expected.labels));
    EXPECT_TRUE(alone.probabilities.values.empty());

    const KMeansModel clusters{p.centers, p.metric};
    ASSERT_TRUE(same(predict(clusters, p.stored.view(), {p.metric == Metric::l2, execution()}).labels,
                     oracle::assign(p.data, p.centers, {}, p.metric).labels));
  });
}

TEST_P(Classifier, ARowAloneGetsTheBitsThatItGetsAmongMany) {
  const Table data = make_table(1, Pattern::blobs, 700, 37);
  const PerLabelModel model{{0, 1, 2}, {0, 70, 71, 100}, make_table(2, Pattern::blobs, 100, 37)};
  const std::vector<double> all = predict(model, data, {true, execution()}).probabilities.values;
  EXPECT_EQ(predict(model, first_rows(data, 1), {true, execution()}).probabilities.values,
            std::vector(all.begin(), all.begin() + 3));
}

TEST_P(Classifier, BatchesThreadsAndAMemoryLimitChangeNoProbability) {
  const Table data = make_table(1, Pattern::blobs, scaled(9001), 20);
  const PerLabelModel model{{0, 1, 2, 3}, {0, 9, 10, 30, 35}, make_table(2, Pattern::blobs, 35, 20)};
  const PredictResult expected = expected_prediction(model, data);
  PredictOptions options{true, execution(3)};
  const PredictResult unlimited = predict(model, data, options);
  EXPECT_TRUE(same(unlimited.labels, expected.labels));
  EXPECT_TRUE(same(unlimited.probabilities.values, expected.probabilities.values));
  options.execution.memory = 1;
  const std::string message = message_of([&] { predict(model, data, options); });
  options.execution.memory = std::stoll(message.substr(message.find("needs ") + 6));
  EXPECT_TRUE(same(predict(model, data, options).probabilities.values, unlimited.probabilities.values));
}

TEST_P(Classifier, EachLabelGetsTheFitOfItsOwnRows) {
  Dice dice(2);
  for (int trial = 0; trial < scaled(16); ++trial) {
    const auto type = static_cast<ElementType>(trial % kElementTypes);
    const int64_t rows = dice.between(200, 400), kinds = is_gpu() ? 3 : dice.one_of({1, 3, 25});
    const Table data = representable(make_table(dice, Pattern::blobs, rows, dice.one_of({2, 5, 19})), type);
    Labels labels(rows);
    for (int64_t& label : labels) label = dice.between(1, kinds) * (trial % 2 == 0 ? 1 : -1'000'003);
    if (trial % 4 == 3) std::ranges::sort(labels);
    std::vector<double> weights(trial % 3 == 1 ? rows : 0);
    for (double& weight : weights) weight = 2 + dice.noise();
    const Init init = trial % 5 == 0 ? Init::random : Init::kmeans_plusplus;
    const Stored stored(data, type, static_cast<Layout>(trial % kLayouts));
    const TrainResult trained =
        train(stored.view(), labels, 4, {init, 2, 2, 6, 0.01, 0.02, weights, 9, execution(1 + trial % 3)});
    EXPECT_EQ(trained.target, GetParam());

    std::map<int64_t, Labels> members;
    for (int64_t row = 0; row < rows; ++row) members[labels[row]].push_back(row);
    PerLabelModel expected{.offsets = {0}};
    for (const auto& [label, own] : members) {
      const std::vector<double> own_weights = weights.empty() ? weights : rows_at(column(weights), own).values;
      const KMeansResult one =
          fit(Stored(rows_at(data, own), type, Layout::dense).view(), std::min<int64_t>(4, std::ssize(own)),
              {init, {}, 2, 2, 6, 0.01, 0.02, own_weights, 9});
      expected.labels.push_back(label);
      expected.scores.push_back(one.scores.back());
      for (int64_t center = 0; center < one.centers.rows; ++center) {
        if (one.counts[center] == 0) continue;
        expected.counts.push_back(one.counts[center]);
        std::ranges::copy(rows_at(one.centers, {center}).values, std::back_inserter(expected.centers.values));
      }
      expected.offsets.push_back(std::ssize(expected.counts));
    }
    SCOPED_TRACE(trial);
    expect_same_model(trained.model, expected);
  }
}

TEST_P(Classifier, ALabelWithASingleRowKeepsIt) {
  const TrainResult trained = train(column({1, 50, 3}), Labels{0, 1, 0}, 1, {.execution = execution()});
  expect_same_model(trained.model, {{0, 1}, {0, 1, 2}, column({2, 50}), {2, 1}, {1, 0}});
  EXPECT_TRUE(trained.warnings.empty());
}

TEST_P(Classifier, PredictionsAreValuesAndTheLowestWinsATie) {
  const PerLabelModel model =
      train(column({20, 0, 10, 0, 20, 10}), Labels{1000, 7, -5, 7, 1000, -5}, 1, {.execution = execution()}).model;
  for (const bool probabilities : {false, true}) {
    EXPECT_EQ(predict(model, column({19, 1, 9, 5, 15}), {probabilities, execution()}).labels,
              (Labels{1000, 7, -5, -5, -5}));
  }
  // The distances are 100, 0 and 400.
  EXPECT_EQ(predict(model, column({0}), {true, execution()}).probabilities.values,
            (std::vector{(1 - 0.2) / 2, 0.5, (1 - 0.8) / 2}));
}

TEST_P(Classifier, OneLabelHasProbabilityOne) {
  const PerLabelModel model = train(column({1, 2}), Labels{4, 4}, 2, {.execution = execution()}).model;
  EXPECT_EQ(predict(model, column({1, 9}), {true, execution()}).probabilities, column({1, 1}));
}

TEST_P(Classifier, ARowOnEveryLabelHasEqualProbabilities) {
  const PerLabelModel model = train(column({5, 5, 5}), Labels{3, 2, 1}, 1, {.execution = execution()}).model;
  const PredictResult result = predict(model, column({5}), {true, execution()});
  EXPECT_EQ(result.probabilities.values, std::vector(3, 1.0 / 3));
  EXPECT_EQ(result.labels, Labels{1});
}

TEST_P(Classifier, DistancesMayAddUpToMoreThanFloat64Holds) {
  const PerLabelModel model{span(0, 9), span(0, 10), column({-1, -1, -1, -1, -1, -1, -1, -1, 1})};
  PerLabelModel huge = model;
  for (double& value : huge.centers.values) value *= 0x1.8p509;
  EXPECT_EQ(predict(huge, column({0x1.8p509}), {true, execution()}).probabilities,
            predict(model, column({1}), {true, execution()}).probabilities);
}

TEST_P(Classifier, ShortLabelsGetFewerCentersAndAWarning) {
  const TrainResult trained = train(column({0, 7, 0, 7, 0, 3, 4, 5, 6}), Labels{1, 1, 1, 1, 1, 2, 2, 3, 2}, 3,
                                    {.weights = std::vector{1, 1, 1, 1, 1, 1, 0, 0, 0}, .execution = execution()});
  EXPECT_EQ(trained.model.labels, (Labels{1, 2}));
  EXPECT_EQ(trained.model.offsets, (Labels{0, 2, 3}));
  EXPECT_EQ(sorted(trained.model.centers.values), (std::vector<double>{0, 3, 7}));
  EXPECT_EQ(trained.model.counts[2], 1);
  EXPECT_EQ(trained.warnings,
            (std::vector<std::string>{
                "labels: label 1 has only 2 distinct rows with weight, so it gets 2 centers in place of 3",
                "labels: label 2 has only 1 distinct row with weight, so it gets 1 center in place of 3",
                "labels: label 3 has no weight, so it is left out"}));
}

TEST(Models, ManyLabelsGiveFewWarningsAndCanBeCancelled) {
  const Table data = make_table(1, Pattern::noise, 500, 2);
  const TrainResult trained = train(data, span(0, 500), 2, {.execution = {.threads = 3}});
  EXPECT_EQ(trained.model.centers, data);
  ASSERT_EQ(trained.warnings.size(), 11);
  EXPECT_EQ(trained.warnings.back(), "labels: in all, 500 labels get fewer than 2 centers");
  for (const Labels& labels : {span(0, 500), Labels(500)}) {
    const auto stop = [](const Progress& progress) { return progress.stage != "train"; };
    EXPECT_THROW(train(data, labels, 2, {.execution = {.threads = 1, .progress = stop}}), Cancelled);
  }
}

// Each label has a thread of its own, and so many starts that only cancelling ends the call.
TEST(Models, LabelsThatAreFittedSideBySideCanBeCancelled) {
  const Table data = make_table(1, Pattern::noise, 4000, 2);
  Labels labels(4000);
  for (int64_t row = 0; row < 4000; ++row) labels[row] = row % 4;
  int reports = 0;
  const auto stop = [&](const Progress& progress) { return progress.stage != "train" || ++reports < 3; };
  const TrainOptions options{.n_init = INT32_MAX, .execution = {.threads = 2, .target = "auto", .progress = stop}};
  EXPECT_THROW(train(data, labels, 8, options), Cancelled);
}

TEST(Models, TheMemoryThatAnErrorAsksForIsEnoughAndChangesNothing) {
  Dice dice(3);
  const Table data = make_table(dice, Pattern::heavy_tails, 3000, 20);
  const std::vector<double> weights = make_weights(dice, 3000);
  Labels labels(3000);
  for (int64_t& label : labels) label = std::max<int64_t>(dice.between(-20, 20), 0);
  TrainOptions options{.n_init = 2, .weights = weights, .execution = {.threads = 3}};
  const PerLabelModel expected = train(data, labels, 30, options).model;
  options.execution.memory = 100'000;
  const std::string message = message_of([&] { train(data, labels, 30, options); });
  options.execution.memory = std::stoll(message.substr(message.find("needs ") + 6));
  expect_same_model(train(data, labels, 30, options).model, expected);
}

// Overlapping rows, so that a large input takes little room. The label of most rows is too large to copy.
TEST(Models, ADominantLabelIsFittedWithoutACopy) {
  constexpr int64_t kRows = 100'000, kCols = 500;
  const Table values = make_table(1, Pattern::noise, kRows + kCols, 1);
  const MatrixView data(values.values.data(), kRows, kCols, 1);
  Labels labels(kRows);
  labels[kRows / 2] = 1;
  const auto job = [&] { return train(data, labels, 1, {.execution = {.threads = 2, .target = "auto"}}).model; };
  EXPECT_LT(peak_growth(job), 64'000'000);
  const PerLabelModel model = job();
  EXPECT_EQ(model.counts, (Labels{kRows - 1, 1}));
  const auto first = values.values.begin();
  EXPECT_NEAR(model.centers(0, 0), (std::accumulate(first, first + kRows, 0.0) - first[kRows / 2]) / (kRows - 1), 1e-9);
  EXPECT_EQ(model.centers(1, 0), first[kRows / 2]);
}

TEST(Models, OtherLabelsDoNotWidenADominantLabelsTolerance) {
  Table data = make_table(1, Pattern::noise, 7000, 1000);
  std::fill_n(&data(3500, 0), data.cols, 1e7);
  Labels labels(data.rows);
  labels[3500] = 1;
  const auto score = [&](double tol) {
    const TrainOptions options{.max_iter = 4, .min_improvement = 0, .tol = tol, .execution = {.target = "auto"}};
    return train(data, labels, 2, options).model.scores[0];
  };
  const double after_all_iterations = score(0);
  EXPECT_LT(after_all_iterations, 1e7);
  EXPECT_EQ(score(1e-5), after_all_iterations);
  EXPECT_GT(score(1e5), after_all_iterations);
}

TEST(Models, ErrorsNameTheCause) {
  const Table data = column({1, 2, 3});
  const Labels labels{1, 0, 1};
  EXPECT_EQ(message_of([&] { train(data, Labels{1, 2}, 1); }), "labels: there are 2 values for 3 rows");
  EXPECT_EQ(message_of([&] { train(data, labels, 0); }), "per_label is 0, but must be at least 1");
  EXPECT_EQ(message_of([&] { train(data, labels, 1, {.n_init = 0}); }), "n_init is 0, but must be at least 1");
  EXPECT_EQ(message_of([&] { train(column({1, 2, NAN}), labels, 1); }), "data: row 2, column 0 is NaN");
  EXPECT_EQ(message_of([&] { train(data, labels, 1, {.weights = Labels(3)}); }), "weights: all 3 are 0");
  EXPECT_TRUE(message_of([&] { group_rows(std::vector{1.0, 1.5}); }).starts_with("labels: row 1 is 1.5, but"));
  EXPECT_TRUE(message_of([&] { group_rows(std::vector{UINT64_MAX}); }).starts_with("labels: row 0 is 1844674407"));

  const PerLabelModel good{{1, 2}, {0, 1, 3}, data};
  EXPECT_EQ(message_of([&] { predict(good, Table{1, 2, {1, 2}}); }), "data: there are 2 columns, but the model has 1");
  EXPECT_NE(message_of([&] { predict(KMeansModel{data, Metric::cosine}, data, {true}); }).find("l2 only"), SIZE_MAX);
  const std::vector<std::pair<PerLabelModel, std::string>> bad{
      {{}, "the centers have 0 rows"},
      {{{1, 2}, {0, 1, 3}, {3, 2, data.values}}, "the centers have 3 rows, 2 columns and 3 values"},
      {{{1, 2}, {0, 1, 3}, column({1, INFINITY, 3})}, "center 1, column 0 is infinite"},
      {{{2, 2}, {0, 1, 3}, data}, "the labels must rise"},
      {{{1, 2}, {0, 3}, data}, "there are 2 offsets for 2 labels"},
      {{{1, 2}, {0, 3, 3}, data}, "the offsets must rise"},
      {{{1, 2}, {0, 1, 4}, data}, "the offsets must rise"},
      {{{1, 2}, {0, 1, 3}, data, {1}}, "there are 1 counts for 3 centers"},
      {{{1, 2}, {0, 1, 3}, data, {}, {}, {"a", "a"}}, "two labels have the name 'a'"}};
  for (const auto& entry : bad) {
    const std::string message = message_of([&] { predict(entry.first, data); });
    EXPECT_TRUE(message.starts_with("model: " + entry.second)) << message;
  }

  std::vector<double> out(2);
  EXPECT_EQ(message_of([&] { gather_rows(data, Labels{0, 3}, out); }), "indices: row 1 is 3, outside 0 to 2");
  EXPECT_EQ(message_of([&] { gather_rows(data, labels, out); }), "out: there are 2 elements for 3 rows of 1 columns");
  EXPECT_EQ(message_of([&] { reconstruct(data, data, Labels(3)); }), "out: the element type must be that of the data");
}

TEST(Models, GroupingIsAStableSort) {
  Dice dice(4);
  for (int trial = 0; trial < 60; ++trial) {
    Labels labels(dice.between(1, 200));
    for (int64_t& label : labels) label = dice.between(-4, 4) * (trial % 3 == 0 ? 2 : 1'000'000'007);
    if (trial % 5 == 0) labels.front() = INT64_MAX, labels.back() = INT64_MIN;
    if (trial % 4 == 0) std::ranges::sort(labels);
    Labels order = span(0, std::ssize(labels)), distinct, offsets;
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) { return labels[a] < labels[b]; });
    for (int64_t at = 0; at < std::ssize(order); ++at) {
      if (at > 0 && labels[order[at]] == distinct.back()) continue;
      distinct.push_back(labels[order[at]]);
      offsets.push_back(at);
    }
    offsets.push_back(std::ssize(order));
    const GroupResult groups = group_rows(labels);
    ASSERT_TRUE(groups.order == order && groups.labels == distinct && groups.offsets == offsets) << trial;
    EXPECT_EQ(groups.ordered, std::ranges::is_sorted(labels));
  }
}

TEST_P(Gather, MovesEveryTypeFromEveryLayout) {
  Dice dice(5);
  for (int trial = 0; trial < kElementTypes * kLayouts; ++trial) {
    const auto type = static_cast<ElementType>(trial / kLayouts);
    const Table data = representable(make_table(dice, Pattern::noise, dice.between(1, 50), dice.between(1, 12)), type);
    Labels indices(trial % 10 == 0 ? 5000 : dice.between(1, 70));
    for (int64_t& index : indices) index = dice.between(0, data.rows - 1);
    const Stored expected(rows_at(data, indices), type, Layout::dense);
    const int64_t size = std::ssize(indices) * data.cols;
    std::vector<char> out(size * element_size(type));
    gather_rows(Stored(data, type, static_cast<Layout>(trial % kLayouts)).view(), indices, {out.data(), type, size},
                {execution(3)});
    ASSERT_EQ(std::memcmp(out.data(), expected.view().data(), out.size()), 0) << trial;
  }
  EXPECT_EQ(gather_rows(column({1}), Labels(), std::vector<double>(), {execution()}).target, GetParam());
}

TEST_P(Gather, ReachesBeyondThirtyTwoBits) {
  constexpr int64_t kFar = (int64_t{1} << 31) + 5;
  const std::unique_ptr<uint8_t, decltype(&std::free)> sparse(static_cast<uint8_t*>(std::calloc(kFar + 2, 1)),
                                                              std::free);
  uint8_t* bytes = sparse.get();
  bytes[0] = 1, bytes[1] = 2, bytes[kFar] = 3, bytes[kFar + 1] = 4;
  const auto gathered = [&](const MatrixView& view, const Labels& indices) {
    std::vector<uint8_t> out(4);
    gather_rows(view, indices, out, {execution()});
    return std::vector<int>(out.begin(), out.end());
  };
  EXPECT_EQ(gathered({bytes, kFar + 2, 1}, {kFar, 0, 1, kFar + 1}), (std::vector{3, 1, 2, 4}));
  EXPECT_EQ(gathered({bytes, 2, 2, kFar}, {1, 0}), (std::vector{3, 4, 1, 2}));
  EXPECT_EQ(gathered({bytes, 2, 2, 1, kFar}, {1, 0}), (std::vector{2, 4, 1, 3}));
}

/// One center, written over a row of that type.
template <class T>
std::vector<T> reconstructed(const std::vector<double>& center, const Execution& execution) {
  std::vector<T> row(center.size());
  reconstruct({row.data(), 1, std::ssize(row)}, {center.data(), 1, std::ssize(center)}, row, {.execution = execution});
  return row;
}

TEST_P(Gather, ReconstructRoundsAndSaturates) {
  EXPECT_EQ(reconstructed<uint8_t>({127.6, 2.5, 3.5, -3, 300}, execution()), (std::vector<uint8_t>{128, 2, 4, 0, 255}));
  EXPECT_EQ(reconstructed<int16_t>({-1.6, 32767.5, -1e9}, execution()), (std::vector<int16_t>{-2, 32767, -32768}));
  EXPECT_EQ(reconstructed<int64_t>({0x1p63, -1e30, 0x1p62}, execution()), (Labels{INT64_MAX, INT64_MIN, 1L << 62}));
  EXPECT_EQ(reconstructed<float>({0.1, -1e60}, execution()), (std::vector{0.1F, std::numeric_limits<float>::lowest()}));
  const auto bits = [](const auto& values) {
    std::vector<int> all(values.size());
    std::ranges::transform(values, all.begin(), [](auto value) { return value.bits; });
    return all;
  };
  // The third would go down if it were rounded to float32 first.
  EXPECT_EQ(bits(reconstructed<Float16>({0, 1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 2 - 0x1p-12, 0x1.8p-24, -65520, 1e99},
                                        execution())),
            (std::vector{0, 0x3c00, 0x3c01, 0x4000, 2, 0xfbff, 0x7bff}));
  EXPECT_EQ(bits(reconstructed<BFloat16>({-1, 1 + 0x3p-8, 0x1p-133, 1e60}, execution())),
            (std::vector{0xbf80, 0x3f82, 1, 0x7f7f}));

  const Table data = make_table(1, Pattern::noise, 300, 20), centers = make_table(2, Pattern::noise, 9, 20);
  for (const Metric metric : {Metric::l2, Metric::cosine}) {
    Table out = data;
    reconstruct(out, centers, out.values, {metric, execution()});
    const std::vector<int32_t> nearest = oracle::assign(data, centers, {}, metric).labels;
    EXPECT_EQ(out, rows_at(centers, {nearest.begin(), nearest.end()}));
  }
}

TEST(StandardizedModel, ScalesTheRowsFirst) {
  KMeansModel model{.centers = {2, 2, {-1, -1, 1, 1}}, .means = {1000, 0}, .scales = {100, 0.01}};
  const Matrix<float> rows{3, 2, {1050, -0.01F, 950, 0.01F, 700, 0.01F}};
  EXPECT_EQ(predict(model, rows).labels, (std::vector{0, 1, 0}));
  EXPECT_EQ(message_of([&] { predict(model, column({1})); }), "data: there are 1 columns, but the model has 2");
  EXPECT_EQ(message_of([&] { predict(model, Table{2, 2, {0, 0, 0, NAN}}); }), "data: row 1, column 1 is NaN");
  model.scales[1] = 0;
  EXPECT_THROW(predict(model, rows), InvalidInput);
  model.scales.clear();
  EXPECT_EQ(message_of([&] { predict(model, rows); }), "model: there are 2 means for 0 scales");
}

}  // namespace
}  // namespace nearkit::test
