// The enums, structs, views and exceptions of release 0.1, through each header's own name.
#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "caller.h"
#include "nearkit/aggregate.h"
#include "nearkit/array_view.h"
#include "nearkit/assign.h"
#include "nearkit/error.h"
#include "nearkit/execution.h"
#include "nearkit/gather.h"
#include "nearkit/interpolate.h"
#include "nearkit/kl.h"
#include "nearkit/kmeans.h"
#include "nearkit/matrix.h"
#include "nearkit/models.h"
#include "nearkit/nearest.h"
#include "nearkit/quantize.h"
#include "nearkit/row_source.h"
#include "nearkit/scan.h"

namespace nearkit::test {
namespace {

/// Whether the enumerators have the values 0, 1, 2 and so on, in an int.
template <class Enum, class... Others>
constexpr bool count_from_zero(Enum first, Others... others) {
  int next = 0;
  for (const Enum value : {first, others...}) {
    if (static_cast<int>(value) != next++) return false;
  }
  return std::is_same_v<std::underlying_type_t<Enum>, int>;
}

static_assert(count_from_zero(ElementType::int8, ElementType::int16, ElementType::int32, ElementType::int64,
                              ElementType::uint8, ElementType::uint16, ElementType::uint32, ElementType::uint64,
                              ElementType::float16, ElementType::bfloat16, ElementType::float32, ElementType::float64));
static_assert(count_from_zero(ColorSpace::rgb, ColorSpace::lab));
static_assert(count_from_zero(Init::kmeans_plusplus, Init::random));
static_assert(count_from_zero(InterpolateMode::mean, InterpolateMode::majority));
static_assert(count_from_zero(KLDirection::forward, KLDirection::reverse));
static_assert(count_from_zero(KLReduction::mean, KLReduction::sum, KLReduction::none));
static_assert(count_from_zero(Metric::l2, Metric::cosine, Metric::dot));
static_assert(count_from_zero(TargetKind::cpu, TargetKind::gpu));

template <Element T>
constexpr bool is_element(ElementType type, int64_t bytes) {
  return element_type_of<T>() == type && element_size(type) == bytes;
}

static_assert(is_element<int8_t>(ElementType::int8, 1) && is_element<uint8_t>(ElementType::uint8, 1));
static_assert(is_element<int16_t>(ElementType::int16, 2) && is_element<uint16_t>(ElementType::uint16, 2));
static_assert(is_element<int32_t>(ElementType::int32, 4) && is_element<uint32_t>(ElementType::uint32, 4));
static_assert(is_element<int64_t>(ElementType::int64, 8) && is_element<uint64_t>(ElementType::uint64, 8));
static_assert(is_element<Float16>(ElementType::float16, 2) && is_element<BFloat16>(ElementType::bfloat16, 2));
static_assert(is_element<float>(ElementType::float32, 4) && is_element<double>(ElementType::float64, 8));
static_assert(is_element<bool>(ElementType::uint8, 1) && is_element<long long>(ElementType::int64, 8));
static_assert(Element<char> && !Element<std::string>);
static_assert(std::is_same_v<decltype(element_size(ElementType::int8)), int64_t>);

using Gradient = std::variant<std::span<float>, std::span<double>>;
using OnProgress = std::function<bool(const Progress&)>;
using Submit = std::function<void(std::function<void()>)>;
using Save = std::function<void(std::string_view)>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// These tell a test's value from a default. Most of the library's types have no operator==.
template <class T>
bool alike(const T& a, const T& b) {
  return a == b;
}
template <class Signature>
bool alike(const std::function<Signature>& a, const std::function<Signature>& b) {
  return a.target_type() == b.target_type();
}
bool alike(const MatrixView& a, const MatrixView& b) { return a.data() == b.data() && a.rows() == b.rows(); }
bool alike(const VectorView& a, const VectorView& b) { return alike(a.column(), b.column()); }
bool alike(const ArrayView& a, const ArrayView& b) { return a.data() == b.data() && a.shape() == b.shape(); }
bool alike(const Execution& a, const Execution& b) {
  return a.threads == b.threads && a.target == b.target && a.memory == b.memory;
}
bool alike(const Checkpoint& a, const Checkpoint& b) { return a.every_seconds == b.every_seconds; }
bool alike(const PerLabelModel& a, const PerLabelModel& b) { return a.labels == b.labels; }
bool alike(const Gradient& a, const Gradient& b) {
  const auto size = [](const Gradient& either) { return std::visit([](auto span) { return span.size(); }, either); };
  return a.index() == b.index() && size(a) == size(b);
}

template <class T, class Struct>
struct Field {
  T Struct::* member;
  T by_default;
};

/// A member whose type is exactly T, and its default.
template <class T, class Struct>
Field<T, Struct> field(T Struct::* member, std::type_identity_t<T> by_default = {}) {
  return {member, std::move(by_default)};
}

/// `named` gives each field a value that is not its default. `fields` are the struct's first, in order: a field that
/// is inserted among them shifts the positional initialiser, and one that is appended does not.
template <class Struct, class... T>
void expect_fields(const Struct& named, const Field<T, Struct>&... fields) {
  const Struct defaults{}, positional{named.*fields.member...};
  Struct assigned{};
  ((assigned.*fields.member = named.*fields.member), ...);
  Struct copied{};
  copied = named;

  int position = 0;
  const auto expect_field = [&](const auto& one) {
    // A profile shows nothing of itself, so the test of calls follows it instead.
    if constexpr (!std::is_same_v<decltype(one.by_default), Profile>) {
      const auto& value = named.*one.member;
      const char* fault = !alike(defaults.*one.member, one.by_default) ? "has another default"
                          : alike(value, one.by_default)               ? "needs another value in this test"
                          : !alike(positional.*one.member, value)      ? "has moved"
                          : !alike(assigned.*one.member, value)        ? "is not assigned"
                          : !alike(copied.*one.member, value)          ? "is not copied"
                                                                       : nullptr;
      if (fault != nullptr) {
        ADD_FAILURE() << "field " << position << ", counted from 0, " << fault;
      }
    }
    ++position;
  };
  (expect_field(fields), ...);
}

class Fields : public testing::Test {
 protected:
  const Execution execution_{.threads = 3};
  const Matrix<double> matrix_ = two_centers();
  const Reals reals_{1, 2};
  const Int32s int32s_{3, 4};
  const Int64s int64s_{5, 6}, others_{7}, more_{8};
  const Texts texts_{"a"}, names_{"b"};
  const Bounds bounds_{1, 2, 3, 4};
};

TEST_F(Fields, Float16) { expect_fields(Float16{.bits = 0x3C00}, field<uint16_t>(&Float16::bits, 0)); }

TEST_F(Fields, BFloat16) { expect_fields(BFloat16{.bits = 0x3F80}, field<uint16_t>(&BFloat16::bits, 0)); }

TEST_F(Fields, Matrix) {
  using S = Matrix<float>;
  expect_fields(S{.rows = 1, .cols = 2, .values = {3, 4}}, field<int64_t>(&S::rows, 0), field<int64_t>(&S::cols, 0),
                field<std::vector<float>>(&S::values));
}

TEST_F(Fields, Progress) {
  using S = Progress;
  expect_fields(S{.stage = "seeding", .done = 1, .total = 2}, field<std::string_view>(&S::stage),
                field<int64_t>(&S::done, 0), field<int64_t>(&S::total, 0));
}

TEST_F(Fields, Execution) {
  using S = Execution;
  expect_fields(S{.threads = 2,
                  .target = "auto",
                  .memory = 1024,
                  .progress = [](const Progress&) { return true; },
                  .submit = [](const std::function<void()>& job) { job(); },
                  .profile = Profile()},
                field<int>(&S::threads, 0), field<std::string>(&S::target), field<int64_t>(&S::memory, 0),
                field<OnProgress>(&S::progress), field<Submit>(&S::submit), field<Profile>(&S::profile));
}

TEST_F(Fields, TargetInfo) {
  using S = TargetInfo;
  expect_fields(S{.name = "cuda", .kind = TargetKind::gpu, .available = true, .description = "a device"},
                field<std::string>(&S::name), field<TargetKind>(&S::kind, TargetKind::cpu),
                field<bool>(&S::available, false), field<std::string>(&S::description));
}

TEST_F(Fields, AggregateOptions) {
  using S = AggregateOptions;
  expect_fields(S{.weights = reals_, .execution = execution_}, field<VectorView>(&S::weights),
                field<Execution>(&S::execution));
}

TEST_F(Fields, AggregateResult) {
  using S = AggregateResult;
  expect_fields(S{.sums = matrix_, .weights = reals_, .counts = int64s_, .target = "here", .warnings = texts_},
                field<Matrix<double>>(&S::sums), field<Reals>(&S::weights), field<Int64s>(&S::counts),
                field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, AssignOptions) {
  using S = AssignOptions;
  expect_fields(S{.metric = Metric::cosine, .weights = reals_, .execution = execution_},
                field<Metric>(&S::metric, Metric::l2), field<VectorView>(&S::weights), field<Execution>(&S::execution));
}

TEST_F(Fields, AssignResult) {
  using S = AssignResult;
  expect_fields(S{.labels = int32s_, .distances = reals_, .inertia = 3, .target = "here", .warnings = texts_},
                field<Int32s>(&S::labels), field<Reals>(&S::distances), field<double>(&S::inertia, 0),
                field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, GroupOptions) {
  expect_fields(GroupOptions{.execution = execution_}, field<Execution>(&GroupOptions::execution));
}

TEST_F(Fields, GroupResult) {
  using S = GroupResult;
  expect_fields(
      S{.labels = int64s_, .offsets = others_, .order = more_, .ordered = true, .target = "here", .warnings = texts_},
      field<Int64s>(&S::labels), field<Int64s>(&S::offsets), field<Int64s>(&S::order), field<bool>(&S::ordered, false),
      field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, GatherOptions) {
  expect_fields(GatherOptions{.execution = execution_}, field<Execution>(&GatherOptions::execution));
}

TEST_F(Fields, GatherResult) {
  using S = GatherResult;
  expect_fields(S{.target = "here", .warnings = texts_}, field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, ReconstructOptions) {
  using S = ReconstructOptions;
  expect_fields(S{.metric = Metric::cosine, .execution = execution_}, field<Metric>(&S::metric, Metric::l2),
                field<Execution>(&S::execution));
}

TEST_F(Fields, ReconstructResult) {
  using S = ReconstructResult;
  expect_fields(S{.target = "here", .warnings = texts_}, field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, ScanOptions) {
  expect_fields(ScanOptions{.execution = execution_}, field<Execution>(&ScanOptions::execution));
}

TEST_F(Fields, ScanResult) {
  using S = ScanResult;
  expect_fields(S{.target = "here", .warnings = texts_}, field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, InterpolateOptions) {
  using S = InterpolateOptions;
  expect_fields(
      S{.k = 2, .power = 3, .mode = InterpolateMode::majority, .radius = 4, .lonlat = true, .execution = execution_},
      field<int64_t>(&S::k, 11), field<double>(&S::power, 1), field<InterpolateMode>(&S::mode, InterpolateMode::mean),
      field<double>(&S::radius, kInfinity), field<bool>(&S::lonlat, false), field<Execution>(&S::execution));
}

TEST_F(Fields, Bounds) {
  using S = Bounds;
  expect_fields(S{.xmin = 1, .ymin = 2, .xmax = 3, .ymax = 4}, field<double>(&S::xmin, 0), field<double>(&S::ymin, 0),
                field<double>(&S::xmax, 0), field<double>(&S::ymax, 0));
}

TEST_F(Fields, Grid) {
  using S = Grid;
  expect_fields(S{.width = 5, .height = 6, .bounds = bounds_, .first_row = 1, .rows = 2}, field<int64_t>(&S::width, 0),
                field<int64_t>(&S::height, 0), field<std::optional<Bounds>>(&S::bounds),
                field<int64_t>(&S::first_row, 0), field<int64_t>(&S::rows, 0));
}

TEST_F(Fields, InterpolateResult) {
  using S = InterpolateResult;
  expect_fields(
      S{.values = matrix_, .classes = int64s_, .no_class = -1, .bounds = bounds_, .target = "here", .warnings = texts_},
      field<Matrix<double>>(&S::values), field<Int64s>(&S::classes), field<int64_t>(&S::no_class, 0),
      field<Bounds>(&S::bounds), field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, QueryOptions) {
  expect_fields(QueryOptions{.execution = execution_}, field<Execution>(&QueryOptions::execution));
}

TEST_F(Fields, KLOptions) {
  using S = KLOptions;
  Reals room(2);
  expect_fields(S{.reduction = KLReduction::sum,
                  .direction = KLDirection::reverse,
                  .symmetric = true,
                  .clip = 2,
                  .logits = true,
                  .mask = int32s_,
                  .gradient = room,
                  .execution = execution_},
                field<KLReduction>(&S::reduction, KLReduction::mean),
                field<KLDirection>(&S::direction, KLDirection::forward), field<bool>(&S::symmetric, false),
                field<double>(&S::clip, kInfinity), field<bool>(&S::logits, false), field<ArrayView>(&S::mask),
                field<Gradient>(&S::gradient), field<Execution>(&S::execution));
}

TEST_F(Fields, KLResult) {
  using S = KLResult;
  expect_fields(S{.value = 2,
                  .min = 1,
                  .max = 3,
                  .rows = reals_,
                  .direction = KLDirection::reverse,
                  .symmetric = true,
                  .target = "here",
                  .warnings = texts_},
                field<double>(&S::value, 0), field<double>(&S::min, 0), field<double>(&S::max, 0),
                field<Reals>(&S::rows), field<KLDirection>(&S::direction, KLDirection::forward),
                field<bool>(&S::symmetric, false), field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, Checkpoint) {
  using S = Checkpoint;
  expect_fields(S{.saved = "state", .save = [](std::string_view) {}, .every_seconds = 1}, field<std::string>(&S::saved),
                field<Save>(&S::save), field<double>(&S::every_seconds, 60));
}

TEST_F(Fields, KMeansOptions) {
  using S = KMeansOptions;
  expect_fields(S{.init = Init::random,
                  .initial_centers = matrix_,
                  .candidates = 2,
                  .n_init = 3,
                  .max_iter = 4,
                  .min_improvement = 0.5,
                  .tol = 0.25,
                  .weights = reals_,
                  .seed = 9,
                  .metric = Metric::cosine,
                  .execution = execution_,
                  .checkpoint = {.every_seconds = 1}},
                field<Init>(&S::init, Init::kmeans_plusplus), field<MatrixView>(&S::initial_centers),
                field<int>(&S::candidates, 0), field<int>(&S::n_init, 1), field<int>(&S::max_iter, 100),
                field<double>(&S::min_improvement, 1e-4), field<double>(&S::tol, 0), field<VectorView>(&S::weights),
                field<uint64_t>(&S::seed, 0), field<Metric>(&S::metric, Metric::l2), field<Execution>(&S::execution),
                field<Checkpoint>(&S::checkpoint));
}

TEST_F(Fields, KMeansResult) {
  using S = KMeansResult;
  expect_fields(S{.centers = matrix_,
                  .labels = int32s_,
                  .counts = int64s_,
                  .inertia = 3,
                  .scores = reals_,
                  .iterations = 2,
                  .converged = true,
                  .target = "here",
                  .warnings = texts_},
                field<Matrix<double>>(&S::centers), field<Int32s>(&S::labels), field<Int64s>(&S::counts),
                field<double>(&S::inertia, 0), field<Reals>(&S::scores), field<int>(&S::iterations, 0),
                field<bool>(&S::converged, false), field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, KMeansModel) {
  using S = KMeansModel;
  expect_fields(
      S{.centers = matrix_, .metric = Metric::cosine, .counts = int64s_, .score = 1.5, .column_names = names_},
      field<Matrix<double>>(&S::centers), field<Metric>(&S::metric, Metric::l2), field<Int64s>(&S::counts),
      field<std::optional<double>>(&S::score), field<Texts>(&S::column_names));
}

TEST_F(Fields, PerLabelModel) {
  using S = PerLabelModel;
  expect_fields(S{.labels = int64s_,
                  .offsets = others_,
                  .centers = matrix_,
                  .counts = more_,
                  .scores = reals_,
                  .label_names = texts_,
                  .column_names = names_},
                field<Int64s>(&S::labels), field<Int64s>(&S::offsets), field<Matrix<double>>(&S::centers),
                field<Int64s>(&S::counts), field<Reals>(&S::scores), field<Texts>(&S::label_names),
                field<Texts>(&S::column_names));
}

TEST_F(Fields, TrainOptions) {
  using S = TrainOptions;
  expect_fields(S{.init = Init::random,
                  .candidates = 2,
                  .n_init = 3,
                  .max_iter = 4,
                  .min_improvement = 0.5,
                  .tol = 0.25,
                  .weights = reals_,
                  .seed = 9,
                  .execution = execution_},
                field<Init>(&S::init, Init::kmeans_plusplus), field<int>(&S::candidates, 0), field<int>(&S::n_init, 1),
                field<int>(&S::max_iter, 100), field<double>(&S::min_improvement, 1e-4), field<double>(&S::tol, 0),
                field<VectorView>(&S::weights), field<uint64_t>(&S::seed, 0), field<Execution>(&S::execution));
}

TEST_F(Fields, TrainResult) {
  using S = TrainResult;
  expect_fields(S{.model = {.labels = int64s_}, .iterations = {1, 2}, .target = "here", .warnings = texts_},
                field<PerLabelModel>(&S::model), field<std::vector<int>>(&S::iterations),
                field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, PredictOptions) {
  using S = PredictOptions;
  expect_fields(S{.probabilities = true, .execution = execution_}, field<bool>(&S::probabilities, false),
                field<Execution>(&S::execution));
}

TEST_F(Fields, PredictResultOfClusters) {
  using S = PredictResult<int32_t>;
  expect_fields(S{.labels = int32s_, .probabilities = matrix_, .target = "here", .warnings = texts_},
                field<Int32s>(&S::labels), field<Matrix<double>>(&S::probabilities), field<std::string>(&S::target),
                field<Texts>(&S::warnings));
}

TEST_F(Fields, PredictResultOfLabels) {
  using S = PredictResult<int64_t>;
  expect_fields(S{.labels = int64s_, .probabilities = matrix_, .target = "here", .warnings = texts_},
                field<Int64s>(&S::labels), field<Matrix<double>>(&S::probabilities), field<std::string>(&S::target),
                field<Texts>(&S::warnings));
}

TEST_F(Fields, NearestOptions) {
  using S = NearestOptions;
  expect_fields(S{.k = 2, .metric = Metric::cosine, .execution = execution_}, field<int64_t>(&S::k, 1),
                field<Metric>(&S::metric, Metric::l2), field<Execution>(&S::execution));
}

TEST_F(Fields, NearestResult) {
  using S = NearestResult;
  expect_fields(S{.indices = {1, 2, int64s_}, .distances = matrix_, .target = "here", .warnings = texts_},
                field<Matrix<int64_t>>(&S::indices), field<Matrix<double>>(&S::distances),
                field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, SearchIndexOptions) {
  using S = SearchIndexOptions;
  expect_fields(S{.metric = Metric::cosine, .execution = execution_}, field<Metric>(&S::metric, Metric::l2),
                field<Execution>(&S::execution));
}

TEST_F(Fields, SearchOptions) {
  using S = SearchOptions;
  expect_fields(S{.k = 2, .execution = execution_}, field<int64_t>(&S::k, 1), field<Execution>(&S::execution));
}

TEST_F(Fields, PairwiseOptions) {
  using S = PairwiseOptions;
  expect_fields(S{.metric = Metric::cosine, .execution = execution_}, field<Metric>(&S::metric, Metric::l2),
                field<Execution>(&S::execution));
}

TEST_F(Fields, PairwiseResult) {
  using S = PairwiseResult;
  expect_fields(S{.distances = matrix_, .target = "here", .warnings = texts_}, field<Matrix<double>>(&S::distances),
                field<std::string>(&S::target), field<Texts>(&S::warnings));
}

TEST_F(Fields, ImageView) {
  using S = ImageView;
  const uint8_t pixel = 0;
  expect_fields(S{.pixels = &pixel, .width = 5, .height = 6, .channels = 1, .line_stride_bytes = 8},
                field<const uint8_t*>(&S::pixels, nullptr), field<int64_t>(&S::width, 0), field<int64_t>(&S::height, 0),
                field<int64_t>(&S::channels, 3), field<int64_t>(&S::line_stride_bytes, 0));
}

TEST_F(Fields, QuantizeOptions) {
  using S = QuantizeOptions;
  expect_fields(S{.space = ColorSpace::lab, .dither = true, .max_iter = 4, .seed = 9, .execution = execution_},
                field<ColorSpace>(&S::space, ColorSpace::rgb), field<bool>(&S::dither, false),
                field<int>(&S::max_iter, 100), field<uint64_t>(&S::seed, 0), field<Execution>(&S::execution));
}

TEST_F(Fields, QuantizeResult) {
  using S = QuantizeResult;
  expect_fields(S{.palette = {1, 1, {7}},
                  .indices = {1, 2, int32s_},
                  .counts = int64s_,
                  .scores = reals_,
                  .iterations = 2,
                  .psnr = 30,
                  .target = "here",
                  .warnings = texts_},
                field<Matrix<uint8_t>>(&S::palette), field<Matrix<int32_t>>(&S::indices), field<Int64s>(&S::counts),
                field<Reals>(&S::scores), field<int>(&S::iterations, 0), field<double>(&S::psnr, 0),
                field<std::string>(&S::target), field<Texts>(&S::warnings));
}

/// Its type as a number, its rows and columns, and their strides in bytes.
Int64s layout(const MatrixView& view) {
  return {static_cast<int64_t>(returns<ElementType>(view.type())), returns<int64_t>(view.rows()),
          returns<int64_t>(view.cols()), returns<int64_t>(view.row_stride_bytes()),
          returns<int64_t>(view.col_stride_bytes())};
}
Int64s column_layout(const VectorView& view) { return layout(returns<const MatrixView&>(view.column())); }

constexpr auto kFloat32 = static_cast<int64_t>(ElementType::float32);
constexpr auto kFloat64 = static_cast<int64_t>(ElementType::float64);

TEST(Types, Matrix) {
  Matrix<double> matrix = two_centers();
  returns<double&>(matrix(1, 0)) = 5;
  EXPECT_EQ(returns<const double&>(std::as_const(matrix)(1, 0)), 5);
  EXPECT_TRUE(matrix == (Matrix<double>{2, 2, {0, 1, 5, 1}}));
  EXPECT_TRUE(matrix != two_centers());
  EXPECT_TRUE((Bounds{1, 2, 3, 4} == Bounds{1, 2, 3, 4}) && (Bounds{1, 2, 3, 4} != Bounds{1, 2, 3, 5}));
}

TEST(Types, MatrixView) {
  const std::array<float, 12> values{};
  const void* const untyped = values.data();
  EXPECT_EQ(layout({}), (Int64s{kFloat64, 0, 0, 0, 0}));
  EXPECT_EQ(layout({values.data(), 4, 3}), (Int64s{kFloat32, 4, 3, 12, 4}));
  EXPECT_EQ(layout({values.data(), 2, 3, 6}), (Int64s{kFloat32, 2, 3, 24, 4}));
  EXPECT_EQ(layout({values.data(), 2, 3, 1, 2}), (Int64s{kFloat32, 2, 3, 4, 8}));
  EXPECT_EQ(layout({untyped, ElementType::float32, 2, 3, 4, 8}), (Int64s{kFloat32, 2, 3, 4, 8}));
  EXPECT_EQ(layout(four_rows()), (Int64s{kFloat64, 4, 2, 16, 8}));

  const Matrix<double> matrix = four_rows();
  const MatrixView converted = matrix;
  MatrixView view;
  EXPECT_EQ(returns<const void*>(view.data()), nullptr);
  view = matrix;
  EXPECT_EQ(view.data(), matrix.values.data());
  EXPECT_EQ(converted.data(), matrix.values.data());
}

TEST(Types, VectorView) {
  const std::array<float, 6> values{};
  const void* const untyped = values.data();
  EXPECT_EQ(column_layout({}), (Int64s{kFloat64, 0, 0, 0, 0}));
  EXPECT_EQ(column_layout({values.data(), 6}), (Int64s{kFloat32, 6, 1, 4, 4}));
  EXPECT_EQ(column_layout({values.data(), 3, 2}), (Int64s{kFloat32, 3, 1, 8, 4}));
  EXPECT_EQ(column_layout({untyped, ElementType::float32, 2, 12}), (Int64s{kFloat32, 2, 1, 12, 4}));
  EXPECT_EQ(column_layout(values), (Int64s{kFloat32, 6, 1, 4, 4}));
  EXPECT_EQ(column_layout(std::span(values).first(2)), (Int64s{kFloat32, 2, 1, 4, 4}));
  EXPECT_EQ(column_layout(Reals(5)), (Int64s{kFloat64, 5, 1, 8, 8}));

  const Reals reals(5);
  const VectorView converted = reals;
  VectorView view;
  view = reals;
  EXPECT_EQ(returns<int64_t>(view.size()), 5);
  EXPECT_EQ(view.column().data(), reals.data());
  EXPECT_EQ(converted.column().data(), reals.data());
}

/// Its type as a number, its shape, and its strides in bytes.
std::vector<Int64s> axes(const ArrayView& view) {
  return {{static_cast<int64_t>(returns<ElementType>(view.type()))},
          returns<const Int64s&>(view.shape()),
          returns<const Int64s&>(view.strides_bytes())};
}

TEST(Types, ArrayView) {
  using Axes = std::vector<Int64s>;
  const std::array<float, 12> values{};
  const void* const untyped = values.data();
  EXPECT_EQ(axes({}), (Axes{{kFloat64}, {}, {}}));
  EXPECT_EQ(axes({values.data(), {2, 2, 3}}), (Axes{{kFloat32}, {2, 2, 3}, {24, 12, 4}}));
  EXPECT_EQ(axes({untyped, ElementType::float32, {4, 3}}), (Axes{{kFloat32}, {4, 3}, {12, 4}}));
  EXPECT_EQ(axes({untyped, ElementType::float32, {4, 3}, {4, 16}}), (Axes{{kFloat32}, {4, 3}, {4, 16}}));
  EXPECT_EQ(axes(MatrixView(values.data(), 2, 3, 1, 2)), (Axes{{kFloat32}, {2, 3}, {4, 8}}));
  EXPECT_EQ(axes(four_rows()), (Axes{{kFloat64}, {4, 2}, {16, 8}}));
  EXPECT_EQ(axes(values), (Axes{{kFloat32}, {12}, {4}}));
  EXPECT_EQ(axes(std::span(values).first(2)), (Axes{{kFloat32}, {2}, {4}}));
  EXPECT_EQ(axes(Reals(5)), (Axes{{kFloat64}, {5}, {8}}));

  const Matrix<double> matrix = four_rows();
  const ArrayView converted = matrix;
  ArrayView view;
  EXPECT_EQ(returns<const void*>(view.data()), nullptr);
  view = matrix;
  EXPECT_EQ(view.data(), matrix.values.data());
  EXPECT_EQ(converted.data(), matrix.values.data());
}

bool is_room(const OutputView& view, void* data, ElementType type, int64_t size) {
  return returns<void*>(view.data()) == data && returns<ElementType>(view.type()) == type &&
         returns<int64_t>(view.size()) == size;
}

TEST(Types, OutputView) {
  Reals reals(5);
  std::array<uint8_t, 3> bytes{};
  EXPECT_TRUE(is_room(reals, reals.data(), ElementType::float64, 5));
  EXPECT_TRUE(is_room(bytes, bytes.data(), ElementType::uint8, 3));
  EXPECT_TRUE(is_room(std::span(reals).first(2), reals.data(), ElementType::float64, 2));
  OutputView view{bytes.data(), ElementType::int8, 2};
  const OutputView copy = view;
  view = reals;
  EXPECT_TRUE(is_room(copy, bytes.data(), ElementType::int8, 2));
  EXPECT_TRUE(is_room(view, reals.data(), ElementType::float64, 5));
}

TEST(Types, OptionsTakeTheCallersArrays) {
  const Matrix<double> centers = two_centers();
  const MatrixView view = centers;
  const Reals reals{1, 2};
  std::array<float, 2> floats{1, 2};
  const std::span<float> span(floats);
  Reals room(4);

  KMeansOptions fit;
  fit.initial_centers = centers;
  fit.weights = reals;
  EXPECT_EQ(fit.initial_centers.data(), centers.values.data());
  EXPECT_EQ(fit.weights.column().data(), reals.data());
  AssignOptions assigning;
  assigning.weights = floats;
  EXPECT_EQ(assigning.weights.column().data(), floats.data());
  AggregateOptions adding;
  adding.weights = span;
  EXPECT_EQ(adding.weights.column().data(), floats.data());
  TrainOptions training;
  training.weights = room;
  EXPECT_EQ(training.weights.column().data(), room.data());

  KLOptions kl;
  kl.mask = reals;
  EXPECT_EQ(kl.mask.shape(), Int64s{2});
  kl.mask = centers;
  EXPECT_EQ(kl.mask.shape(), (Int64s{2, 2}));
  kl.mask = view;
  EXPECT_EQ(kl.mask.data(), centers.values.data());
  kl.gradient = room;
  EXPECT_EQ(std::get<std::span<double>>(kl.gradient).data(), room.data());
  kl.gradient = span;
  EXPECT_EQ(std::get<std::span<float>>(kl.gradient).data(), floats.data());
}

template <class Thrown, class Caught>
void expect_caught() {
  static_assert(std::is_nothrow_copy_constructible_v<Thrown> && std::is_copy_assignable_v<Thrown>);
  EXPECT_STREQ(Thrown("a literal").what(), "a literal");
  try {
    throw Thrown(std::string("a string"));
  } catch (const Caught& error) {
    EXPECT_STREQ(error.what(), "a string");
  }
}

template <class Base>
struct CallersError : Base {
  using Base::Base;
};

TEST(Types, Exceptions) {
  expect_caught<Error, std::runtime_error>();
  expect_caught<InvalidInput, Error>();
  expect_caught<Cancelled, Error>();
  expect_caught<CallersError<Error>, Error>();
  expect_caught<CallersError<InvalidInput>, InvalidInput>();
  expect_caught<CallersError<Cancelled>, Cancelled>();
  // Otherwise one's handler would take the other.
  static_assert(!std::is_base_of_v<InvalidInput, Cancelled> && !std::is_base_of_v<Cancelled, InvalidInput>);
}

}  // namespace
}  // namespace nearkit::test
