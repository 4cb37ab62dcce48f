// Slips that C++ makes easy: views of temporaries, shapes that do not fit their values, and sizes that overflow.
#include <array>
#include <span>

#include "scale.h"

namespace nearkit::test {
namespace {

using Values = std::vector<double>;

template <class View, class Source>
constexpr bool kAssignable = requires(View view) { view = std::declval<Source>(); };
template <class View, class Source>
constexpr bool kAssignableInBraces = requires(View view) { view = {std::declval<Source>()}; };

template <class View, class Owner>
constexpr bool kOnlyNamed = kAssignable<View, Owner&> && kAssignable<View, const Owner&> && !kAssignable<View, Owner> &&
                            !kAssignable<View, const Owner> && !kAssignableInBraces<View, Owner>;

template <class... Views>
constexpr bool kTakeOnlyNamedVectors =
    ((kOnlyNamed<Views, Values> && kOnlyNamed<Views, std::array<int, 3>> && kAssignable<Views, std::span<double>> &&
      kAssignable<Views, Views> && requires(Views view) { view = {}; }) &&
     ...);

static_assert(kTakeOnlyNamedVectors<decltype(KMeansOptions::weights), decltype(AssignOptions::weights),
                                    decltype(AggregateOptions::weights), decltype(TrainOptions::weights),
                                    decltype(KLOptions::mask)>);
static_assert(kOnlyNamed<decltype(KMeansOptions::initial_centers), Matrix<double>>);
static_assert(kOnlyNamed<decltype(KLOptions::mask), Matrix<uint8_t>>);
static_assert(kAssignable<decltype(KLOptions::gradient), Values&> &&
              !kAssignable<decltype(KLOptions::gradient), Values>);
static_assert(std::is_trivially_copyable_v<MatrixView> && std::is_trivially_copyable_v<VectorView>);

TEST(Misuse, TemporariesAmongTheArgumentsLastForTheCall) {
  const Table data = column({0, 1, 10});
  const KMeansResult fit = kmeans(data, 2, {.initial_centers = column({0, 9}), .weights = Values{1, 3, 1}});
  EXPECT_EQ(fit.centers.values, (Values{0.75, 10}));
  EXPECT_EQ(kl_divergence(column({0, 0}), column({-1, -2}), {.mask = std::vector{0, 1}}).value, 2);
}

TEST(Misuse, AMatrixWithTooFewValuesIsRefused) {
  const Matrix<float> few{100, 8, {1, 2, 3}}, wrapping{int64_t{1} << 62, 4, {1}};
  const Table fine = make_table(1, Pattern::noise, 100, 8);
  const std::string cause = "a Matrix of 100 rows and 8 columns has only 3 values";
  EXPECT_EQ(message_of([&] { kmeans(few, 2); }), cause);
  EXPECT_EQ(message_of([&] { kmeans(fine, 100, {.initial_centers = few}); }), cause);
  EXPECT_EQ(message_of([&] { kl_divergence(fine, few); }), cause);
  EXPECT_THROW(nearest(fine, wrapping), InvalidInput);
  EXPECT_EQ(kmeans(Table{2, 1, {1, 3, 100}}, 1).centers.values, Values{2});
}

TEST(Misuse, WhatWasFilledAndClearedIsEmpty) {
  const Table data = column({0, 1, 10});
  const std::vector labels{0, 0, 1};
  Values cleared(3, 1);
  cleared.clear();
  Table no_centers = data;
  no_centers.rows = 0;
  ViewSource source(data);
  const KMeansResult expected = kmeans(data, 2);
  EXPECT_EQ(kmeans(data, 2, {.initial_centers = no_centers, .weights = cleared}).centers, expected.centers);
  EXPECT_EQ(kmeans(source, 2, {.weights = cleared}).centers, expected.centers);
  EXPECT_EQ(assign(data, expected.centers, {.weights = cleared}).inertia, expected.inertia);
  EXPECT_EQ(aggregate(data, labels, 2, {.weights = cleared}).weights, (Values{2, 1}));
  EXPECT_EQ(train(data, labels, 1, {.weights = cleared}).model.centers.values, (Values{0.5, 10}));
}

/// Any number of ones, in one byte. Bytes are not read to check them, so nothing but a refusal ends a call early.
MatrixView ones(int row_bits, int col_bits = 0) {
  static constexpr uint8_t kOne = 1;
  return {&kOne, int64_t{1} << row_bits, int64_t{1} << col_bits, 0, 0};
}

TEST(Misuse, InputsWhoseSizeOverflowsAreRefused) {
  for (const auto& [row_bits, col_bits] : {std::pair{60, 0}, {62, 3}, {40, 20}}) {
    const MatrixView huge = ones(row_bits, col_bits), few = ones(5, col_bits);
    const VectorView labels(static_cast<const uint8_t*>(huge.data()), huge.rows(), 0);
    const KMeansModel model{.centers = {1, few.cols(), Values(few.cols())}};
    std::vector<uint8_t> out(few.cols());
    ViewSource source(huge);
    const std::vector<std::function<void()>> calls{
        [&] { kmeans(huge, 2); },
        [&] { kmeans(source, 2); },
        [&] { assign(huge, few); },
        [&] { aggregate(huge, labels, 2); },
        [&] { reconstruct(huge, few, out); },
        [&] { gather_rows(huge, std::vector{0}, out); },
        [&] { train(huge, labels, 2); },
        [&] { predict(model, huge); },
        [&] { predict(model, source); },
        [&] { nearest(few, huge, {.k = 16}); },
        [&] { nearest(huge, few, {.k = 16}); },
        [&] { nearest(source, few, {.k = 16}); },
        [&] { static_cast<void>(SearchIndex(huge)); },
        [&] { static_cast<void>(SearchIndex(ones(0, col_bits)).search(huge)); },
        [&] { pairwise_distances(huge, few); },
        [&] { interpolate(huge, huge, few); },
        [&] { interpolate(ones(0, col_bits), ones(0), huge); },
        [&] { kl_divergence(huge, huge); },
        [&] { quantize({out.data(), huge.rows(), huge.cols(), 1}, 2); }};
    for (size_t i = 0; i < calls.size(); ++i) EXPECT_THROW(calls[i](), InvalidInput) << row_bits << ", call " << i;
  }
  const VectorView endless(static_cast<const uint8_t*>(ones(0).data()), int64_t{1} << 60, 0);
  std::vector<int64_t> sums(1);
  EXPECT_THROW(group_rows(endless), InvalidInput);
  EXPECT_THROW(inclusive_scan(endless, sums), InvalidInput);
}

TEST(Misuse, ResultsWhoseSizeOverflowsAreRefused) {
  const KMeansModel model{.centers = {1 << 16, 1, Values(1 << 16)}};
  ViewSource source(ones(46));
  const std::vector<std::function<void()>> calls{[&] { nearest(ones(30), ones(40), {.k = 1 << 30}); },
                                                 [&] { nearest(source, ones(40), {.k = 1 << 30}); },
                                                 [&] { pairwise_distances(ones(32), ones(32)); },
                                                 [&] { aggregate(ones(0, 28), std::vector{0}, 1 << 30); },
                                                 [&] { predict(model, ones(46), {.probabilities = true}); },
                                                 [&] { predict(model, source, {.probabilities = true}); },
                                                 [&] { interpolate(ones(0), ones(0, 16), ones(46)); }};
  for (size_t i = 0; i < calls.size(); ++i) {
    EXPECT_TRUE(message_of(calls[i]).ends_with(" cannot be held in memory")) << "call " << i;
  }
}

}  // namespace
}  // namespace nearkit::test
