// Rows that once made a shortcut useless. Each test counts the work that is left, and checks the result.
#include "data/sparse/sparse_rows.h"
#include "fixture.h"
#include "jobs/neighbors/copies.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/top_lists.h"
#include "search/labeler.h"

namespace nearkit::test {
namespace {

using detail::Context;
using detail::Dataset;

NEARKIT_CPU_SUITE(AwkwardRows);

constexpr int64_t kNeighbors = 5;

void expect_same(const NearestResult& found, const NearestResult& expected) {
  EXPECT_TRUE(same(found.indices.values, expected.indices.values));
  EXPECT_TRUE(same(found.distances.values, expected.distances.values));
}

/// For each query, in a sweep of two packed ranges, the second of which starts from the first one's distances.
int64_t confirmed_rows(const Execution& execution, const Table& rows, const Table& queries, Metric metric,
                       ElementType type) {
  Context context(execution, "test");
  const detail::Base base(detail::named_dataset(context, "base", rows, metric));
  const Dataset asked = detail::named_dataset(context, "queries", queries, metric);
  detail::TopLists lists(context, {base, asked}, kNeighbors);
  detail::PackedBase packed;
  int64_t confirmed = 0;
  for (const int64_t begin : {int64_t{0}, rows.rows / 2}) {
    packed.pack(context, base, {begin, rows.rows / 2}, type);
    confirmed += detail::screen_sweep(context, packed, lists);
  }
  expect_same(lists.take(), oracle::nearest(rows, queries, kNeighbors, metric));
  return confirmed / queries.rows;
}

/// For each row, in one pass.
double confirmed_centers(Context& context, const Dataset& dataset, const Table& rows, const Table& centers) {
  const auto methods = detail::Methods::plain();
  detail::Cascade cascade(context, dataset, methods, centers.rows, false);
  detail::Labeler labeler(context, dataset, cascade, methods, centers, false);
  const int64_t confirmed = labeler.relabel(centers, {}).confirmed;
  EXPECT_TRUE(same(labeler.take_labels(), oracle::assign(rows, centers).labels));
  return static_cast<double>(confirmed) / static_cast<double>(rows.rows);
}

TEST_P(AwkwardRows, AbsurdValuesUnderDotLeaveFewDoubts) {
  Table base = make_table(1, Pattern::noise, 2000, 24);
  // Clamping makes these alike, and the later ones have to beat the earlier.
  for (int64_t i = 0; i < 14; ++i) base(3 + 142 * i, 2) = 1e30 * static_cast<double>(i + 1);
  for (const ElementType type : {ElementType::uint8, ElementType::float32}) {
    EXPECT_LT(confirmed_rows(execution(1), base, make_table(2, Pattern::noise, 20, 24), Metric::dot, type), 50);
  }
}

TEST_P(AwkwardRows, DistantQueriesLeaveFewDoubts) {
  const Table base = representable(make_table(1, Pattern::noise, 2000, 24), ElementType::float32);
  Table queries = make_table(2, Pattern::noise, 20, 24);
  for (double& value : queries.values) value *= 1e5;
  EXPECT_LT(confirmed_rows(execution(1), base, queries, Metric::l2, ElementType::float32), 60);
}

TEST_P(AwkwardRows, SurplusCopiesAreLeftOut) {
  Table base = make_table(1, Pattern::noise, 1200, 20);
  for (int64_t row = 3; row < base.rows; row += 3) std::copy_n(&base(0, 0), base.cols, &base(row, 0));
  const Execution two = execution(2);
  Context context(two, "test");
  const detail::Base checked(detail::make_dataset(context, base, Metric::l2, {}));
  const detail::SearchInput all{checked, checked.dataset, detail::Mask(base.rows), 0};
  EXPECT_EQ(without_surplus_copies(context, all, kNeighbors, {}).mask.count(), 800 + kNeighbors + 1);
  EXPECT_TRUE(without_surplus_copies(context, all, kNeighbors, {.collapse = false}).mask.is_full());
  for (const Metric metric : {Metric::l2, Metric::cosine, Metric::dot}) {
    const NearestOptions options{kNeighbors, metric, two};
    expect_same(detail::nearest(base, std::nullopt, options, {.collapse = true, .symmetry = true}),
                detail::nearest(base, std::nullopt, options, {.collapse = false, .direct = true}));
  }
}

TEST_P(AwkwardRows, AFewQueriesFindTheFaultsOfABaseThatWasNotChecked) {
  for (const int64_t cols : {3, 21}) {
    const Table sound = representable(make_table(1, Pattern::noise, 3000, cols), ElementType::float32);
    const auto search = [&](const Table& rows, Metric metric) {
      const Matrix<float> floats{rows.rows, rows.cols, {rows.values.begin(), rows.values.end()}};
      return nearest(floats, first_rows(sound, 1), {kNeighbors, metric, execution(2)});
    };
    for (const Metric metric : {Metric::l2, Metric::cosine, Metric::dot}) {
      expect_same(search(sound, metric), oracle::nearest(sound, first_rows(sound, 1), kNeighbors, metric));
      for (const double value : {std::nan(""), HUGE_VAL, -HUGE_VAL}) {
        Table bad = sound;
        bad(2900, 2) = value;
        EXPECT_EQ(message_of([&] { search(bad, metric); }),
                  std::string("base: row 2900, column 2 is ") + (std::isnan(value) ? "NaN" : "infinite"));
      }
    }
    Table with_zero = sound;
    std::fill_n(&with_zero(77, 0), cols, 0.0);
    EXPECT_TRUE(message_of([&] { search(with_zero, Metric::cosine); }).starts_with("base: row 77 is zero"));
  }
}

TEST_P(AwkwardRows, ACancelledSearchStopsItsOtherTasks) {
  const Table rows = make_table(1, Pattern::noise, 300, 20);
  bool goes_on = true;
  Execution watched = execution(1);
  watched.progress = [&](const Progress&) { return goes_on; };
  Context context(watched, "test");
  const detail::Base base(detail::make_dataset(context, rows, Metric::l2, {}));
  detail::PackedBase packed;
  packed.pack(context, base, {0, rows.rows}, ElementType::float32);
  detail::TopLists lists(context, {base, base.dataset}, kNeighbors);
  goes_on = false;
  EXPECT_THROW(detail::screen_sweep(context, packed, lists), Cancelled);
  goes_on = true;
  EXPECT_EQ(detail::screen_sweep(context, packed, lists), 0);
}

TEST_P(AwkwardRows, FillValuesInManyRowsLeaveFewDoubts) {
  Table rows = make_table(1, Pattern::noise, 4000, 8);
  for (int64_t row = 0; row < rows.rows; row += 7) rows(row, 0) = 9.97e36;
  const Execution one = execution(1);
  Context context(one, "test");
  // A seventh of the rows is left with a seventh of the centers.
  EXPECT_LT(confirmed_centers(context, detail::make_dataset(context, rows, Metric::l2, {}), rows, first_rows(rows, 98)),
            3);
}

TEST_P(AwkwardRows, AnAbsurdValueInSparseRowsLeavesFewDoubts) {
  Table values = make_table(1, Pattern::noise, 600, 10), rows{600, 300, std::vector<double>(600 * 300)};
  values(5, 5) = 1e30;
  std::vector<int32_t> offsets{0}, columns;
  Dice dice(1);
  for (int64_t row = 0; row < rows.rows; ++row) {
    for (int64_t i = 0; i < values.cols; ++i) {
      columns.push_back(static_cast<int32_t>(30 * i + dice.between(0, 29)));
      rows(row, columns.back()) = values(row, i);
    }
    offsets.push_back(static_cast<int32_t>(columns.size()));
  }
  const Execution one = execution(1);
  Context context(one, "test");
  detail::SparseDataset sparse(context, {offsets, columns, values.values, rows.cols}, Metric::l2, {});
  EXPECT_LT(confirmed_centers(context, sparse.dataset(), rows, first_rows(rows, 40)), 1);
}

}  // namespace
}  // namespace nearkit::test
