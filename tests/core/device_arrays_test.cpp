// Inputs and outputs in a CUDA device's memory give the CPU's bits.
#include <cmath>

#include "fixture.h"
#include "kl_oracle.h"
#include "nearkit/c.h"
#include "runtime/device/array.h"

namespace nearkit::test {
namespace {

using detail::DeviceArray;
using enum ElementType;

class DeviceArrays : public OnTarget {
 protected:
  const Execution on_cpu{.target = "auto"};

  void SetUp() override {
    OnTarget::SetUp();
    if (!IsSkipped()) queue_.emplace(detail::named_target(GetParam()), 0);
  }

  detail::Queue& queue() { return queue_.value(); }  // NOLINT(bugprone-unchecked-optional-access)

  /// A copy with the same gaps and the same alignment.
  MatrixView on_device(const MatrixView& view) {
    const int64_t down = (view.rows() - 1) * view.row_stride_bytes(),
                  across = (view.cols() - 1) * view.col_stride_bytes();
    const int64_t before = -std::min<int64_t>(down, 0) - std::min<int64_t>(across, 0);
    const int64_t bytes = std::abs(down) + std::abs(across) + element_size(view.type());
    const std::byte* first = static_cast<const std::byte*>(view.data()) - before;
    const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(first) % 16);
    std::byte* copy = room<std::byte>(skew + bytes).data() + skew;
    queue().upload(queue().borrow(copy, uint8, {{bytes}}), first);
    queue().wait();
    return {copy + before, view.type(), view.rows(), view.cols(), view.row_stride_bytes(), view.col_stride_bytes()};
  }

  VectorView on_device(const VectorView& values) {
    if (values.size() == 0) return {};
    const MatrixView column = on_device(values.column());
    return {column.data(), column.type(), column.rows(), column.row_stride_bytes()};
  }

  template <class T>
  std::span<T> room(int64_t count) {
    const DeviceArray& array = arrays_.emplace_back(queue(), uint8, count * int64_t{sizeof(T)});
    return {static_cast<T*>(array.all().memory->handle), static_cast<size_t>(count)};
  }

  template <class T>
  std::vector<T> read(std::span<T> room) {
    std::vector<T> values(room.size());
    queue().download(queue().borrow(room.data(), uint8, {{static_cast<int64_t>(room.size_bytes())}}), values.data());
    return values;
  }

  [[nodiscard]] detail::DeviceUsage usage() { return queue().device().usage(); }

 private:
  std::optional<detail::Queue> queue_;
  std::vector<DeviceArray> arrays_;
};

/// A build may lack it.
std::vector<std::string> cuda_target() {
  std::vector<std::string> names = target_names(TargetKind::gpu);
  std::erase_if(names, [](const std::string& name) { return name != "cuda"; });
  return names;
}
INSTANTIATE_TEST_SUITE_P(, DeviceArrays, testing::ValuesIn(cuda_target()), name_of_case);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(DeviceArrays);

void expect_same(const NearestResult& actual, const NearestResult& expected) {
  EXPECT_TRUE(same(actual.indices.values, expected.indices.values));
  EXPECT_TRUE(same(actual.distances.values, expected.distances.values));
}

TEST_P(DeviceArrays, KMeansInEveryTypeAndLayout) {
  for_problems(400, 100'000, [&](const Problem& problem) {
    KMeansOptions options{.max_iter = 2, .tol = 1e-4, .weights = problem.weights, .metric = problem.metric};
    options.execution = on_cpu;
    const int64_t k = std::min<int64_t>(problem.centers.rows, 9);
    const KMeansResult expected = kmeans(problem.stored.view(), k, options);
    options.weights = on_device(options.weights);
    options.execution = execution();
    expect_same_fit(kmeans(on_device(problem.stored.view()), k, options), expected);
  });
}

TEST_P(DeviceArrays, AFitBringsNoRowBack) {
  const Table table = make_table(1, Pattern::blobs, 3000, 40);
  const MatrixView rows = on_device(table);
  const int64_t before = usage().downloaded;
  kmeans(rows, 5, {.tol = 1e-4, .execution = execution()});
  EXPECT_LT(usage().downloaded - before, 8 * std::ssize(table.values) / 20);
}

TEST_P(DeviceArrays, ABatchOfLargeProblemsStaysThere) {
  std::vector<Stored> stored;
  std::vector<KMeansProblem> here, there;
  for (const int64_t rows : {2100, 2240}) {
    const Table table = representable(make_table(rows, Pattern::blobs, rows, 128), float16);
    there.push_back({stored.emplace_back(table, float16, Layout::padded).view()});
    here.push_back({on_device(there.back().data)});
  }
  const int64_t before = usage().downloaded;
  const KMeansBatchResult found = kmeans_batch(here, 5, {.max_iter = 2, .execution = execution()});
  EXPECT_LT(usage().downloaded - before, 2100 * 128);
  const KMeansBatchResult expected = kmeans_batch(there, 5, {.max_iter = 2, .execution = on_cpu});
  EXPECT_EQ(found.centers, expected.centers);
  EXPECT_TRUE(same(found.labels, expected.labels));
}

TEST_P(DeviceArrays, AssignAndAggregateInEveryTypeAndLayout) {
  for_problems(800, 100'000, [&](const Problem& problem) {
    const MatrixView host = problem.stored.view(), rows = on_device(host);
    const VectorView weights = on_device(VectorView(problem.weights));
    const AssignResult expected = assign(host, problem.centers, {problem.metric, problem.weights, on_cpu});
    const AssignResult found = assign(rows, on_device(problem.centers), {problem.metric, weights, execution()});
    EXPECT_TRUE(same(found.labels, expected.labels));
    EXPECT_TRUE(same(found.distances, expected.distances));
    EXPECT_EQ(found.inertia, expected.inertia);

    const int64_t k = problem.centers.rows;
    const AggregateResult totals = aggregate(rows, on_device(VectorView(found.labels)), k, {weights, execution()});
    const AggregateResult sums = aggregate(host, expected.labels, k, {problem.weights, on_cpu});
    EXPECT_TRUE(same(totals.sums.values, sums.sums.values));
    EXPECT_TRUE(same(totals.weights, sums.weights));
    EXPECT_TRUE(same(totals.counts, sums.counts));
  });
}

TEST_P(DeviceArrays, SearchesUnderEveryMetricWithMasksAndSelfJoins) {
  Dice dice(1);
  for_problems(800, 60'000, [&](const Problem& problem) {
    const MatrixView host = problem.stored.view(), base = on_device(host), queries = on_device(problem.centers);
    std::vector<uint8_t> allowed(dice.between(0, 1) * host.rows(), 1);
    for (size_t row = 1; row < allowed.size(); row += 3) allowed[row] = 0;
    const Metric metric = dice.between(0, 2) == 0 ? Metric::dot : problem.metric;
    const int64_t k = dice.between(1, std::clamp<int64_t>(host.rows() / 2 - 1, 1, 20));
    const NearestOptions here{k, metric, execution(), on_device(VectorView(allowed))},
        there{k, metric, on_cpu, allowed};
    SCOPED_TRACE(testing::Message() << "metric " << static_cast<int>(metric) << ", k " << k << ", mask "
                                    << allowed.size());
    const NearestResult expected = nearest(host, problem.centers, there);
    expect_same(nearest(base, queries, here), expected);
    const SearchIndex index(base, {metric, execution()});
    expect_same(index.search(problem.centers, {k, {}, here.allowed}), expected);
    if (host.rows() > 3 && host.rows() < 300) {
      expect_same(index.search(std::nullopt, {k, {}, here.allowed}), nearest(host, std::nullopt, there));
    }

    const double radius = expected.distances(0, k - 1);
    const WithinResult pairs = within(base, queries, radius, {metric, execution(), here.allowed});
    const WithinResult all = within(host, problem.centers, radius, {metric, on_cpu, allowed});
    EXPECT_TRUE(same(pairs.offsets, all.offsets));
    EXPECT_TRUE(same(pairs.indices, all.indices));
    EXPECT_TRUE(same(pairs.distances, all.distances));
    EXPECT_TRUE(same(pairwise_distances(queries, base, {metric, execution()}).distances.values,
                     pairwise_distances(problem.centers, host, {metric, on_cpu}).distances.values));
  });
}

TEST_P(DeviceArrays, CodesAndRunningSumsAreWrittenThere) {
  for (const ElementType type : {float32, float16, bfloat16, uint8, int8}) {
    for (const Layout layout : {Layout::dense, Layout::spread, Layout::reversed}) {
      const Stored stored(representable(make_table(1, Pattern::blobs, 1100, 6), type), type, layout);
      const Table books = make_table(2, Pattern::blobs, 2 * 5, 3);
      std::vector<uint8_t> codes(2 * 1100);
      const std::span written = room<uint8_t>(std::ssize(codes));
      encode(stored.view(), books, 2, codes, {on_cpu});
      encode(on_device(stored.view()), on_device(books), 2, written, {execution()});
      EXPECT_TRUE(read(written) == codes);

      std::vector<double> sums(1100);
      const std::span running = room<double>(1100);
      inclusive_scan(stored.column(), sums, {on_cpu});
      inclusive_scan(on_device(stored.column()), running, {execution()});
      EXPECT_TRUE(same(read(running), sums));
    }
  }
}

TEST_P(DeviceArrays, KlKeepsItsBoundsAndWritesItsGradientThere) {
  Dice dice(2);
  for (const ElementType type : {float32, float16, bfloat16, float64}) {
    for (const int64_t cols : {3, 257, 2500}) {
      for (const KlPattern pattern : {KlPattern::unrelated, KlPattern::close, KlPattern::absent}) {
        auto [p, q] = make_kl_pair(dice, pattern, 3, cols);
        p = representable(p, type);
        q = representable(q, type);
        const Stored logp(p, type, dice.one_of({Layout::dense, Layout::padded, Layout::transposed}));
        const Stored reference(q, type, Layout::dense);
        std::vector<float> gradient(p.values.size());
        const std::span written = room<float>(std::ssize(gradient));
        KLOptions options{.reduction = KLReduction::none, .logits = dice.between(0, 1) == 1, .gradient = written};
        options.execution = execution();
        const KLResult found = kl_divergence(on_device(logp.view()), on_device(reference.view()), options);
        const oracle::Divergences expected = oracle::kl(p, q, options);
        for (int64_t row = 0; row < p.rows; ++row)
          EXPECT_NEAR(found.rows[row], expected.rows[row], expected.bounds[row]);

        options.gradient = std::span(gradient);
        options.execution = on_cpu;
        kl_divergence(logp.view(), reference.view(), options);
        const std::vector<float> slopes = read(written);
        for (size_t i = 0; i < slopes.size(); ++i)
          ASSERT_NEAR(slopes[i], gradient[i], 1e-5) << cols << " columns, at " << i;
      }
    }
  }
}

TEST_P(DeviceArrays, KlMovesOnlyItsRowsResults) {
  Dice dice(3);
  const auto [p, q] = make_kl_pair(dice, KlPattern::unrelated, 4, 3000);
  const MatrixView logp = on_device(Stored(representable(p, float16), float16, Layout::dense).view());
  const MatrixView reference = on_device(Stored(representable(q, float16), float16, Layout::dense).view());
  const KLOptions options{.logits = true, .gradient = room<float>(4 * 3000), .execution = execution()};
  const detail::DeviceUsage before = usage();
  kl_divergence(logp, reference, options);
  EXPECT_LT(usage().uploaded + usage().downloaded - before.uploaded - before.downloaded, p.cols);
}

TEST_P(DeviceArrays, ABadValueIsNamedByItsPlace) {
  Table table = make_table(1, Pattern::noise, 700, 20);
  const Table good = table;
  table(650, 7) = NAN;
  const MatrixView rows = on_device(table);
  const auto expect_place = [](const std::function<void()>& call) {
    const std::string message = message_of(call);
    EXPECT_NE(message.find("row 650, column 7"), std::string::npos) << message;
  };
  expect_place([&] { kmeans(rows, 3, {.execution = execution()}); });
  expect_place([&] { assign(rows, first_rows(good, 3), {.execution = execution()}); });
  expect_place([&] { aggregate(rows, std::vector<int32_t>(700), 1, {.execution = execution()}); });
  expect_place([&] { nearest(rows, good, {.execution = execution()}); });
  expect_place([&] { nearest(good, rows, {.execution = execution()}); });
  expect_place([&] { pairwise_distances(rows, good, {.execution = execution()}); });
  expect_place([&] { SearchIndex(rows, {.execution = execution()}); });
  expect_place([&] { Assigner(good, {.execution = execution()}).run(rows, room<int32_t>(700)); });
}

TEST_P(DeviceArrays, TheOtherJobsCopyThemOrSayThatTheyCannot) {
  const Table table = make_table(1, Pattern::blobs, 90, 4);
  std::vector<int32_t> classes(table.rows);
  for (size_t row = 0; row < classes.size(); row += 3) classes[row] = 1;
  const MatrixView rows = on_device(table);
  const VectorView labels = on_device(VectorView(classes));
  const PerLabelModel model = train(table, classes, 2, {.execution = on_cpu}).model;
  EXPECT_EQ(train(rows, labels, 2, {.execution = execution()}).model.centers, model.centers);
  EXPECT_EQ(predict(model, rows, {true, execution()}).probabilities,
            predict(model, table, {true, on_cpu}).probabilities);
  EXPECT_EQ(train_codebooks(rows, 2, 3, {.execution = execution()}).centers, train_codebooks(table, 2, 3).centers);
  EXPECT_EQ(silhouette_score(rows, labels, {.execution = execution()}).score, silhouette_score(table, classes).score);
  EXPECT_EQ(duplicate_groups(rows, 9, {.execution = execution()}).groups, duplicate_groups(table, 9).groups);
  EXPECT_NE(message_of([&] { interpolate(rows, table, table, {.execution = execution()}); }).find("GPU's memory"),
            std::string::npos);
}

TEST_P(DeviceArrays, AnAssignerAllocatesNothingAndCopiesNoRowAfterItsFirstRun) {
  for (const int64_t cols : {3, 40}) {
    const Table centers = make_table(1, Pattern::blobs, 70, cols);
    const Stored stored(representable(make_table(2, Pattern::blobs, 2000, cols), float32), float32, Layout::dense);
    const MatrixView rows = on_device(stored.view());
    const std::span labels = room<int32_t>(2000);
    const std::span distances = room<double>(2000);
    Assigner assigner(on_device(centers), {.execution = execution()});
    EXPECT_EQ(assigner.target(), GetParam());
    assigner.run(rows, labels, distances);
    const detail::DeviceUsage before = usage();
    assigner.run(rows, labels, distances);
    EXPECT_EQ(usage().allocations, before.allocations);
    EXPECT_LT(usage().uploaded + usage().downloaded - before.uploaded - before.downloaded, 1000);
    const AssignResult expected = assign(stored.view(), centers, {.execution = on_cpu});
    EXPECT_TRUE(same(read(labels), expected.labels));
    EXPECT_TRUE(same(read(distances), expected.distances));
  }
}

TEST_P(DeviceArrays, TheOtherPreparedKernelsRunThere) {
  const Table table = make_table(1, Pattern::noise, 300, 20), few = first_rows(table, 7);
  const MatrixView rows = on_device(table);
  const std::vector<int32_t> labels = assign(table, few, {.execution = on_cpu}).labels;
  Dice dice(1);
  for (const std::vector<double>& weights : {std::vector<double>(), make_weights(dice, table.rows)}) {
    Aggregator aggregator(7, 20, {execution()});
    aggregator.add(rows, on_device(VectorView(labels)), on_device(VectorView(weights)));
    const std::span sums = room<double>(7 * 20);
    aggregator.read(sums);
    EXPECT_TRUE(same(read(sums), aggregate(table, labels, 7, {weights, on_cpu}).sums.values));
  }

  const std::span running = room<int64_t>(table.rows);
  std::vector<int64_t> expected(table.rows);
  Scanner({execution()}).run(on_device(VectorView(labels)), running);
  inclusive_scan(labels, expected, {on_cpu});
  EXPECT_TRUE(same(read(running), expected));

  const std::span indices = room<int64_t>(7 * 3);
  Searcher(SearchIndex(rows, {.execution = execution()}), {3}).run(on_device(few), indices);
  EXPECT_TRUE(same(read(indices), nearest(table, few, {.k = 3, .execution = on_cpu}).indices.values));
}

TEST_P(DeviceArrays, AnIndexOfThemStaysThereAndOwnsItsRows) {
  const Table table = make_table(1, Pattern::noise, 3000, 24), queries = make_table(2, Pattern::noise, 5, 24);
  const MatrixView rows = on_device(table);
  const int64_t before = usage().downloaded;
  const SearchIndex index(rows, {.execution = execution()});
  const std::vector<double> zeros(table.values.size());
  queue().upload(queue().borrow(rows.data(), float64, {{std::ssize(zeros)}}), zeros.data());
  queue().wait();
  const NearestResult expected = nearest(table, queries, {.k = 3, .execution = on_cpu});
  expect_same(index.search(queries, {.k = 3}), expected);
  EXPECT_LT(usage().downloaded - before, 8 * std::ssize(zeros) / 50);
  expect_same(index.search(queries, {.k = 3, .execution = on_cpu}), expected);
}

TEST_P(DeviceArrays, CWritesToBuffersThere) {
  const Table table = make_table(1, Pattern::blobs, 200, 20);
  const nearkit_matrix rows = nearkit_matrix_of(on_device(table).data(), NEARKIT_FLOAT64, table.rows, table.cols);
  nearkit_execution where{};
  where.size = sizeof where;
  where.target = GetParam().c_str();
  const auto options_for = [&]<class Options>(Options options) {
    options.size = sizeof options;
    options.execution = &where;
    return options;
  };

  const std::span centers = room<double>(3 * table.cols);
  const std::span labels = room<int32_t>(table.rows);
  const auto fitting = options_for(nearkit_kmeans_options{});
  ASSERT_EQ(nearkit_kmeans(rows, 3, &fitting, centers.data(), labels.data(), nullptr, nullptr), NEARKIT_OK);
  const KMeansResult fit = kmeans(table, 3, {.execution = on_cpu});
  EXPECT_TRUE(same(read(centers), fit.centers.values));
  EXPECT_TRUE(same(read(labels), fit.labels));

  const std::span indices = room<int64_t>(2 * table.rows);
  const auto searching = options_for(nearkit_nearest_options{});
  ASSERT_EQ(nearkit_nearest(rows, nullptr, 2, &searching, indices.data(), nullptr), NEARKIT_OK);
  EXPECT_TRUE(same(read(indices), nearest(table, std::nullopt, {.k = 2, .execution = on_cpu}).indices.values));

  const std::array<uint8_t, 3> pixel{1, 2, 3};
  const std::span palette = room<uint8_t>(3);
  const auto quantizing = options_for(nearkit_quantize_options{});
  ASSERT_EQ(nearkit_quantize({pixel.data(), 1, 1, 3, 0}, 1, &quantizing, palette.data(), labels.data(), nullptr),
            NEARKIT_OK);
  EXPECT_TRUE(std::ranges::equal(read(palette), pixel));
}

/// The interpreter refuses an access that no event orders after the last write.
TEST_P(DeviceArrays, WorkFollowsTheCallersStream) {
  const Table table = make_table(1, Pattern::blobs, 200, 20), centers = first_rows(table, 3);
  const std::vector<int32_t> expected = assign(table, centers, {.execution = on_cpu}).labels;
  const MatrixView source = on_device(table);
  const auto lock = queue().enter();
  // None is the legacy default stream, as is 1, and 2 is that of the thread.
  const auto named = [](uintptr_t handle) { return std::bit_cast<void*>(handle); };
  for (void* stream : {named(0), named(1), named(2), queue().stream()}) {
    const std::span copy = room<double>(std::ssize(table.values));
    queue().device().copy(stream, const_cast<void*>(source.data()), 0, copy.data(), 0, copy.size_bytes());
    Execution in_stream = execution();
    in_stream.stream = stream;
    EXPECT_EQ(assign({copy.data(), table.rows, table.cols}, centers, {.execution = in_stream}).labels, expected);
  }
}

}  // namespace
}  // namespace nearkit::test
