// The C API against the C++ calls. tests/link builds C programs.
#include "nearkit/c.h"

#include <cmath>
#include <thread>

#include "fixture.h"
#include "test_files.h"

namespace nearkit::test {
namespace {

// libnearkit_c.so.1 keeps these. A struct that begins with its size may grow, from this size on.
static_assert(sizeof(nearkit_matrix) == 48 && sizeof(nearkit_image) == 40 && sizeof(nearkit_execution) == 80);
static_assert(sizeof(nearkit_assigner_options) == 24 && sizeof(nearkit_aggregator_options) == 16 &&
              sizeof(nearkit_scanner_options) == 16 && sizeof(nearkit_searcher_options) == 16 &&
              sizeof(nearkit_index_options) == 24 && sizeof(nearkit_nearest_options) == 32);
static_assert(sizeof(nearkit_pairs) == 32 && sizeof(nearkit_search_options) == 24 &&
              sizeof(nearkit_codebook_options) == 72 && sizeof(nearkit_encode_options) == 16);
static_assert(sizeof(nearkit_kmeans_options) == 80 && sizeof(nearkit_quantize_options) == 40 &&
              sizeof(nearkit_interpolate_options) == 48 && sizeof(nearkit_kl_options) == 64);
static_assert(sizeof(nearkit_kmeans_summary) == 24 && sizeof(nearkit_quantize_summary) == 32 &&
              sizeof(nearkit_interpolate_summary) == 48 && sizeof(nearkit_kl_summary) == 24);

#define ASSERT_OK(call) ASSERT_EQ(call, NEARKIT_OK) << nearkit_last_error()

template <class T>
T sized() {
  T value{};
  value.size = sizeof value;
  return value;
}

nearkit_matrix matrix_of(const Table& table) {
  return nearkit_matrix_of(table.values.data(), NEARKIT_FLOAT64, table.rows, table.cols);
}

class CApi : public testing::Test {
 protected:
  static void expect_refusal(nearkit_status status, std::string_view message) {
    EXPECT_EQ(status, NEARKIT_INVALID_INPUT);
    EXPECT_EQ(nearkit_last_error(), message);
  }

  const Table data_ = make_table(1, Pattern::blobs, 500, 2), few_ = make_table(2, Pattern::blobs, 6, 2);
  const nearkit_matrix rows_ = matrix_of(data_);
  const std::vector<double> weights_ = make_table(3, Pattern::lattice, 500, 1).values;
  std::vector<int32_t> labels_ = std::vector<int32_t>(500);
  std::vector<double> centers_ = std::vector<double>(12);
  std::vector<int64_t> counts_ = std::vector<int64_t>(6);
};

TEST_F(CApi, ThreeKernels) {
  auto options = sized<nearkit_assigner_options>();
  options.metric = NEARKIT_COSINE;
  nearkit_assigner* assigner = nullptr;
  std::vector<double> distances(500), totals(6), running(500);
  ASSERT_OK(nearkit_assigner_create(rows_, &options, &assigner));
  ASSERT_OK(nearkit_assigner_set_centers(assigner, matrix_of(few_)));
  ASSERT_OK(nearkit_assigner_run(assigner, rows_, labels_.data(), distances.data()));
  nearkit_assigner_destroy(assigner);
  const AssignResult nearest = assign(data_, few_, {Metric::cosine});
  EXPECT_EQ(labels_, nearest.labels);
  EXPECT_EQ(distances, nearest.distances);

  nearkit_aggregator *sums = nullptr, *part = nullptr;
  ASSERT_OK(nearkit_aggregator_create(6, 2, nullptr, &sums));
  ASSERT_OK(nearkit_aggregator_create(6, 2, nullptr, &part));
  ASSERT_OK(nearkit_aggregator_add(sums, rows_, labels_.data(), nullptr));
  ASSERT_OK(nearkit_aggregator_clear(sums));
  ASSERT_OK(nearkit_aggregator_add(part, rows_, labels_.data(), weights_.data()));
  ASSERT_OK(nearkit_aggregator_merge(sums, part));
  ASSERT_OK(nearkit_aggregator_read(sums, centers_.data(), totals.data(), counts_.data()));
  nearkit_aggregator_destroy(sums);
  nearkit_aggregator_destroy(part);
  const AggregateResult expected = aggregate(data_, labels_, 6, {weights_});
  EXPECT_EQ(std::tie(centers_, totals, counts_), std::tie(expected.sums.values, expected.weights, expected.counts));

  nearkit_scanner* scanner = nullptr;
  std::vector<int64_t> ends(6);
  ASSERT_OK(nearkit_scanner_create(nullptr, &scanner));
  ASSERT_OK(nearkit_scanner_run_int64(scanner, nearkit_matrix_of(counts_.data(), NEARKIT_INT64, 6, 1), ends.data()));
  ASSERT_OK(nearkit_scanner_run_float64(scanner, matrix_of(column(distances)), running.data()));
  expect_refusal(nearkit_scanner_run_float64(scanner, rows_, running.data()),
                 "values: there are 2 columns, but a scan takes one");
  nearkit_scanner_destroy(scanner);
  EXPECT_EQ(ends.back(), 500);
  EXPECT_EQ(running, oracle::scan(distances));
}

TEST_F(CApi, Neighbors) {
  const NearestResult expected = oracle::nearest(data_, few_, 2, Metric::dot);
  std::vector<int64_t> indices(12), again(12);
  auto options = sized<nearkit_nearest_options>();
  auto index_options = sized<nearkit_index_options>();
  options.metric = index_options.metric = NEARKIT_DOT;
  const nearkit_matrix queries = matrix_of(few_);
  ASSERT_OK(nearkit_nearest(rows_, &queries, 2, &options, indices.data(), centers_.data()));
  EXPECT_EQ(std::tie(indices, centers_), std::tie(expected.indices.values, expected.distances.values));

  nearkit_index* index = nullptr;
  nearkit_searcher* searcher = nullptr;
  ASSERT_OK(nearkit_index_create(rows_, &index_options, &index));
  ASSERT_OK(nearkit_searcher_create(index, 2, nullptr, &searcher));
  nearkit_index_destroy(index);
  ASSERT_OK(nearkit_searcher_run(searcher, matrix_of(few_), again.data(), nullptr));
  nearkit_searcher_destroy(searcher);
  EXPECT_EQ(again, indices);
}

TEST_F(CApi, PairsMasksAndSavedIndexes) {
  std::vector<uint8_t> allowed(500, 1);
  std::fill_n(allowed.begin(), 200, 0);
  const WithinResult expected = within(data_, std::nullopt, 9, {.allowed = allowed});
  ASSERT_FALSE(expected.indices.empty());
  const auto expect_pairs = [&](nearkit_pairs* pairs) {
    EXPECT_EQ(std::vector(pairs->offsets, pairs->offsets + pairs->queries + 1), expected.offsets);
    EXPECT_EQ(std::vector(pairs->indices, pairs->indices + pairs->offsets[500]), expected.indices);
    EXPECT_EQ(std::vector(pairs->distances, pairs->distances + pairs->offsets[500]), expected.distances);
    nearkit_pairs_destroy(pairs);
  };
  auto options = sized<nearkit_nearest_options>();
  auto search = sized<nearkit_search_options>();
  options.allowed = search.allowed = allowed.data();
  nearkit_pairs* pairs = nullptr;
  ASSERT_OK(nearkit_within(rows_, nullptr, 9, &options, &pairs));
  expect_pairs(pairs);
  expect_refusal(nearkit_within(rows_, &rows_, -1, nullptr, &pairs), "radius is -1, but must be at least 0");
  EXPECT_EQ(pairs, nullptr);

  const ScratchFolder folder;
  nearkit_index* index = nullptr;
  ASSERT_OK(nearkit_index_create(rows_, nullptr, &index));
  ASSERT_OK(nearkit_index_save(index, "index"));
  nearkit_index_destroy(index);
  ASSERT_OK(nearkit_index_load("index", nullptr, &index));
  nearkit_matrix base{};
  ASSERT_OK(nearkit_index_base(index, &base, nullptr));
  EXPECT_EQ(std::tuple(base.rows, base.cols, base.type), std::tuple(500, 2, NEARKIT_FLOAT64));
  ASSERT_OK(nearkit_index_within(index, nullptr, 9, &search, &pairs));
  expect_pairs(pairs);
  std::vector<int64_t> indices(1000);
  ASSERT_OK(nearkit_index_search(index, nullptr, 2, &search, indices.data(), nullptr));
  EXPECT_EQ(indices, nearest(data_, std::nullopt, {.k = 2, .allowed = allowed}).indices.values);
  nearkit_index_destroy(index);
  EXPECT_EQ(nearkit_index_load("none", nullptr, &index), NEARKIT_FAILURE);
}

TEST_F(CApi, Codebooks) {
  const CodebookResult books = train_codebooks(data_, 2, 6);
  std::vector<int32_t> iterations(2);
  ASSERT_OK(nearkit_train_codebooks(rows_, 2, 6, nullptr, centers_.data(), nullptr, iterations.data()));
  EXPECT_EQ(std::tie(centers_, iterations), std::tie(books.centers.values, books.iterations));
  auto options = sized<nearkit_codebook_options>();
  options.init = NEARKIT_INIT_KMEANS_PLUSPLUS;
  std::vector<double> inertias(2);
  ASSERT_OK(nearkit_train_codebooks(rows_, 2, 6, &options, centers_.data(), inertias.data(), nullptr));
  EXPECT_EQ(inertias, train_codebooks(data_, 2, 6, {.init = Init::kmeans_plusplus}).inertias);

  std::vector<uint8_t> expected(1000), codes(1000);
  std::vector<uint16_t> long_codes(1000);
  encode(data_, books.centers, 2, expected);
  ASSERT_OK(nearkit_encode_uint8(rows_, matrix_of(books.centers), 2, nullptr, codes.data()));
  ASSERT_OK(nearkit_encode_uint16(rows_, matrix_of(books.centers), 2, nullptr, long_codes.data()));
  EXPECT_EQ(codes, expected);
  EXPECT_TRUE(std::ranges::equal(long_codes, expected));
}

TEST_F(CApi, KMeans) {
  const auto expect_fit = [&](const nearkit_kmeans_options* options, const KMeansOptions& same_options) {
    auto summary = sized<nearkit_kmeans_summary>();
    ASSERT_OK(nearkit_kmeans(rows_, 6, options, centers_.data(), labels_.data(), counts_.data(), &summary));
    const KMeansResult fit = kmeans(data_, 6, same_options);
    EXPECT_EQ(std::tie(centers_, labels_, counts_), std::tie(fit.centers.values, fit.labels, fit.counts));
    EXPECT_EQ(std::tuple(summary.inertia, summary.iterations, summary.converged != 0),
              std::tuple(fit.inertia, fit.iterations, fit.converged));
  };
  auto options = sized<nearkit_kmeans_options>();
  expect_fit(nullptr, {});
  expect_fit(&options, {});
  options.init = NEARKIT_INIT_RANDOM;
  options.seed = options.n_init = 3;
  options.min_improvement = NEARKIT_ZERO;
  options.weights = weights_.data();
  expect_fit(&options, {.init = Init::random, .n_init = 3, .min_improvement = 0, .weights = weights_, .seed = 3});
  const nearkit_matrix start = matrix_of(few_);
  options = sized<nearkit_kmeans_options>();
  options.initial_centers = &start;
  options.max_iter = NEARKIT_ZERO;
  expect_fit(&options, {.initial_centers = few_, .max_iter = 0});
}

TEST_F(CApi, KMeansBatch) {
  const Table first = make_table(1, Pattern::noise, 9, 1), second = make_table(2, Pattern::noise, 20, 1);
  const Table start = first_rows(first, 3);
  const nearkit_matrix given = matrix_of(start);
  const std::array<nearkit_kmeans_problem, 2> problems{
      {{matrix_of(first), nullptr, &given}, {matrix_of(second), weights_.data(), nullptr}}};
  auto options = sized<nearkit_kmeans_options>();
  options.init = NEARKIT_INIT_OPTIMAL;
  const std::array<KMeansProblem, 2> same_problems{{{first, {}, start}, {second, {weights_.data(), 20}}}};
  const KMeansBatchResult fits = kmeans_batch(same_problems, 3, {.init = Init::optimal});

  std::vector<double> centers(6), inertias(2);
  std::vector<int32_t> labels(29), iterations(2);
  std::vector<int64_t> counts(6);
  std::vector<uint8_t> converged(2);
  ASSERT_OK(nearkit_kmeans_batch(problems.data(), 2, 3, &options, centers.data(), labels.data(), counts.data(),
                                 inertias.data(), iterations.data(), converged.data()));
  EXPECT_EQ(std::tie(centers, labels, counts, inertias, iterations, converged),
            std::tie(fits.centers.values, fits.labels, fits.counts, fits.inertias, fits.iterations, fits.converged));
  const auto fit = [&](int64_t count, int64_t k) {
    return nearkit_kmeans_batch(problems.data(), count, k, nullptr, centers.data(), nullptr, nullptr, nullptr, nullptr,
                                nullptr);
  };
  expect_refusal(fit(2, 2), "problem 0: initial_centers: there are 3 rows, but k is 2");
  expect_refusal(fit(-1, 3), "problems: there are none; at least one is needed");
}

TEST_F(CApi, Quantize) {
  std::vector<uint8_t> pixels(data_.values.begin(), data_.values.end()), palette(12);
  auto options = sized<nearkit_quantize_options>();
  auto summary = sized<nearkit_quantize_summary>();
  options.space = NEARKIT_SPACE_LAB;
  options.dither = 1;
  labels_.resize(300);
  ASSERT_OK(nearkit_quantize({pixels.data(), 30, 10, 3, 100}, 4, &options, palette.data(), labels_.data(), &summary));
  const QuantizeResult expected = quantize({pixels.data(), 30, 10, 3, 100}, 4, {ColorSpace::lab, true});
  EXPECT_EQ(std::tie(palette, labels_), std::tie(expected.palette.values, expected.indices.values));
  EXPECT_EQ(summary.psnr, expected.psnr);

  pixels = {9, 5, 9};
  palette.resize(4);
  ASSERT_OK(nearkit_quantize({pixels.data(), 3, 1, 1, 0}, 4, nullptr, palette.data(), nullptr, &summary));
  EXPECT_EQ(summary.colors, 2);
  EXPECT_EQ(palette, (std::vector<uint8_t>{5, 9, 9, 9}));
}

TEST_F(CApi, Interpolate) {
  auto options = sized<nearkit_interpolate_options>();
  auto summary = sized<nearkit_interpolate_summary>();
  options.power = NEARKIT_ZERO;
  options.k = 4;
  ASSERT_OK(nearkit_interpolate(rows_, rows_, matrix_of(few_), &options, centers_.data(), nullptr, nullptr));
  EXPECT_EQ(centers_, interpolate(data_, data_, few_, {.k = 4, .power = 0}).values.values);

  const Table classes = column(weights_);
  const std::array<double, 4> bounds{0, 10, 200, 250};
  ASSERT_OK(nearkit_interpolate_grid(rows_, matrix_of(classes), 3, 2, bounds.data(), nullptr, nullptr, counts_.data(),
                                     &summary));
  const Grid grid{3, 2, Bounds{0, 10, 200, 250}};
  EXPECT_EQ(counts_, interpolate(data_, classes, grid, {.mode = InterpolateMode::majority}).classes);
  EXPECT_TRUE(std::ranges::equal(summary.bounds, bounds));
  EXPECT_EQ(summary.no_class, -9999);
  expect_refusal(nearkit_interpolate(rows_, rows_, rows_, nullptr, nullptr, nullptr, nullptr),
                 "means: give either this or classes, and NULL for the other");
}

TEST_F(CApi, KlDivergence) {
  const Table p = make_table(1, Pattern::lattice, 6, 2), q = make_table(2, Pattern::lattice, 6, 2);
  const std::vector<uint8_t> mask{1, 1, 0, 1, 1, 1};
  std::vector<double> values(6), gradient(12);
  auto options = sized<nearkit_kl_options>();
  auto summary = sized<nearkit_kl_summary>();
  options.logits = 1;
  ASSERT_OK(nearkit_kl_divergence(matrix_of(p), matrix_of(q), &options, values.data(), nullptr));
  EXPECT_EQ(values[0], kl_divergence(p, q, {.logits = true}).value);

  options.reduction = NEARKIT_REDUCTION_NONE;
  options.direction = NEARKIT_DIRECTION_REVERSE;
  options.mask = mask.data();
  options.gradient_float64 = centers_.data();
  ASSERT_OK(nearkit_kl_divergence(matrix_of(p), matrix_of(q), &options, values.data(), &summary));
  const KLResult expected = kl_divergence(p, q,
                                          {.reduction = KLReduction::none,
                                           .direction = KLDirection::reverse,
                                           .logits = true,
                                           .mask = mask,
                                           .gradient = std::span(gradient)});
  EXPECT_EQ(std::tie(values, centers_, summary.max), std::tie(expected.rows, gradient, expected.max));
}

TEST_F(CApi, StridesMayBeLeftOut) {
  const std::array<float, 8> values{1, 2, 3, 4, 5, 6, 7, 8};
  const auto mean = [&](int64_t rows, int64_t row_stride, int64_t col_stride) {
    std::vector<double> center(2);
    const nearkit_matrix data{values.data(), NEARKIT_FLOAT32, rows, 2, row_stride, col_stride};
    EXPECT_EQ(nearkit_kmeans(data, 1, nullptr, center.data(), nullptr, nullptr, nullptr), NEARKIT_OK);
    return center;
  };
  EXPECT_EQ(mean(4, 0, 0), (std::vector<double>{4, 5}));
  EXPECT_EQ(mean(2, 16, 0), (std::vector<double>{3, 4}));
  EXPECT_EQ(mean(4, 0, 4), (std::vector<double>{1, 2})) << "one row, repeated";
  EXPECT_EQ(mean(3, 4, 0), (std::vector<double>{2, 2})) << "one column, repeated";

  nearkit_scanner* scanner = nullptr;
  ASSERT_OK(nearkit_scanner_create(nullptr, &scanner));
  EXPECT_EQ(nearkit_scanner_run_float64(scanner, {values.data(), NEARKIT_FLOAT32, 8, 1, 0, 0}, centers_.data()),
            NEARKIT_OK);
  EXPECT_EQ(centers_[7], 36);
  nearkit_scanner_destroy(scanner);
}

TEST_F(CApi, TakesStructsOfEarlierAndLaterVersions) {
  struct Later {
    nearkit_kmeans_options known;
    int64_t unknown;
  } later{sized<nearkit_kmeans_options>(), 0};
  auto summary = sized<nearkit_kmeans_summary>();
  const auto fit = [&] { return nearkit_kmeans(rows_, 6, &later.known, centers_.data(), nullptr, nullptr, &summary); };
  later.known.size = offsetof(nearkit_kmeans_options, tol);
  later.known.tol = -5;
  summary.size = offsetof(nearkit_kmeans_summary, iterations);
  ASSERT_OK(fit());
  EXPECT_GT(summary.inertia, 0);
  EXPECT_EQ(summary.iterations, 0);

  later.known.tol = 0;
  later.known.size = sizeof later;
  ASSERT_OK(fit());
  later.unknown = 1;
  expect_refusal(fit(), "options: a field is set that nearkit " + std::string(nearkit_version()) + " does not have");
  later.known.size = 0;
  expect_refusal(fit(), "options: the field `size` is 0, but must be the size of the struct");
}

TEST_F(CApi, TurnsEachFailureIntoAStatus) {
  auto execution = sized<nearkit_execution>();
  auto options = sized<nearkit_kmeans_options>();
  options.execution = &execution;
  const auto fit = [&] { return nearkit_kmeans(rows_, 6, &options, centers_.data(), nullptr, nullptr, nullptr); };
  execution.progress = [](void*, const char*, int64_t, int64_t) { return 0; };
  EXPECT_EQ(fit(), NEARKIT_CANCELLED);
  execution.progress = [](void*, const char*, int64_t, int64_t) -> int { throw 1; };
  EXPECT_EQ(fit(), NEARKIT_FAILURE);
  execution.progress = [](void*, const char*, int64_t, int64_t) -> int { throw std::bad_alloc(); };
  EXPECT_EQ(fit(), NEARKIT_OUT_OF_MEMORY);
  execution.progress = nullptr;
  execution.memory = 10;
  EXPECT_EQ(fit(), NEARKIT_MEMORY_LIMIT);

  auto* assigner = reinterpret_cast<nearkit_assigner*>(&execution);
  expect_refusal(nearkit_assigner_create(nearkit_matrix_of(&execution, 99, 1, 1), nullptr, &assigner),
                 "centers: 99 is not an element type");
  EXPECT_EQ(assigner, nullptr);
  nearkit_assigner_destroy(assigner);
  expect_refusal(nearkit_assigner_run(assigner, rows_, labels_.data(), nullptr), "assigner: the pointer is null");
  expect_refusal(nearkit_assigner_create(rows_, nullptr, nullptr), "out: the pointer is null");
  expect_refusal(nearkit_kmeans(rows_, 6, nullptr, nullptr, nullptr, nullptr, nullptr), "centers: the pointer is null");
  std::thread([] { EXPECT_STREQ(nearkit_last_error(), ""); }).join();
}

TEST_F(CApi, PassesOnWarningsAndBorrowsThreads) {
  struct Seen {
    std::vector<std::string> warnings;
    std::vector<std::jthread> threads;
  } seen;
  auto execution = sized<nearkit_execution>();
  execution.threads = 2;
  execution.target = nearkit_best_target();
  execution.user = &seen;
  execution.warn = [](void* user, const char* words) { static_cast<Seen*>(user)->warnings.emplace_back(words); };
  execution.submit = [](void* user, void (*job)(void*), void* argument) {
    static_cast<Seen*>(user)->threads.emplace_back(job, argument);
  };
  auto options = sized<nearkit_kmeans_options>();
  options.execution = &execution;
  const Table repeats = make_table(1, Pattern::lattice, 10'000, 1);
  ASSERT_OK(nearkit_kmeans(matrix_of(repeats), 6, &options, centers_.data(), nullptr, nullptr, nullptr));
  EXPECT_EQ(seen.warnings, kmeans(repeats, 6).warnings);
  EXPECT_FALSE(seen.warnings.empty());
  EXPECT_FALSE(seen.threads.empty());
}

}  // namespace
}  // namespace nearkit::test
