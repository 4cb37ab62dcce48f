// The kernels that go through a window of a list of pairs: to select each row's nearest, or to keep what a search
// finds.

#include "check/recipes.h"
#include "check/running_sums.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

constexpr int64_t kFirstRow = int64_t{5} << 32;

using Found = std::pair<double, int64_t>;  // A key and an index.

/// An irregular window cuts the list at both ends, and a regular one goes past it.
struct Window {
  Tensor ends;
  int64_t total = ends.at<int64_t>(ends.extent(0) - 1), first, size;

  /// Each stretch has up to `most` pairs.
  Window(Setup& s, int64_t stretches, int64_t most)
      : ends(running_sums(stretches, [&](int64_t) { return s.below(most + 1); })),
        first(s.irregular ? s.below(total / 3 + 1) : 0),
        size(total - first + 1 - (s.irregular ? s.below(total / 3 + 1) : 0)) {}
};

/// Each row has one stretch, of pairs with lower bounds.
struct Bounded : Window {
  Tensor lower{float32, {size}};

  explicit Bounded(Setup& s) : Window(s, s.shape.rows, std::min<int64_t>(s.shape.centers, 6)) {
    lower.fill([&] { return s.value(float32); });
  }

  /// The places of a row's pairs, or none unless all are here.
  [[nodiscard]] std::vector<int64_t> pairs(int64_t row) const {
    const int64_t begin = (row == 0 ? 0 : ends.at<int64_t>(row - 1)) - first, end = ends.at<int64_t>(row) - first;
    std::vector<int64_t> places;
    for (int64_t i = begin; begin >= 0 && end <= size && i < end; ++i) places.push_back(i);
    return places;
  }
};

Case ties_case(Setup& s) {
  const Bounded window(s);
  const Tensor upper = Tensor(float32, {window.size}).fill([&](int64_t i) {
    return s.below(8) == 0 ? kUnbounded : window.lower(i) + static_cast<double>(s.below(3)) / 2;
  });
  const Tensor limits(float32, {s.shape.rows});
  const auto expected = [=](int64_t row) {
    const std::vector<int64_t> pairs = window.pairs(row);
    double least = HUGE_VAL;
    for (const int64_t i : pairs) least = std::min(least, upper(i));
    return std::ranges::count_if(pairs, [&](int64_t i) { return window.lower(i) <= least; }) > 1 ? least : -kFar;
  };
  return {s.call(window.ends, window.first, window.lower, upper).into(limits), exactly(limits, "limits", expected)};
}

/// A row with a negative limit is decided by its lower bounds, and another by the distances that were confirmed.
Case select_case(Setup& s) {
  const Bounded window(s);
  const Tensor centers = Tensor(int32, {window.size}).fill([&](int64_t i) { return s.shape.centers + i; });
  const Tensor distances =
      Tensor(float64, {window.size}).fill([&] { return s.below(4) == 0 ? kLargest : square(s.value(float64)); });
  const Tensor limits = Tensor(float32, {s.shape.rows}).fill([&] { return s.below(3) - 1; });
  const Tensor labels = s.labels(), nearest(int32, {s.shape.rows});
  const auto expected = [=](int64_t row) {
    const Tensor& keys = limits(row) < 0 ? window.lower : distances;
    std::pair best(kLargest, labels(row));
    for (const int64_t i : window.pairs(row)) best = std::min(best, {keys(i), centers(i)});
    return best.second;
  };
  const Call call = s.call(window.ends, window.first, window.lower, centers, distances, limits, labels).into(nearest);
  return {call, exactly(nearest, "nearest", expected)};
}

/// The shape's rows are queries, each with two stretches of a few pairs. An irregular window is of products.
struct FoundPairs : Window {
  double sign;
  int64_t own_offset = 3;
  Tensor query_index{int32, {size}}, row_index{int32, {size}}, distances{float64, {size}};

  explicit FoundPairs(Setup& s) : Window(s, 2 * s.shape.rows, 5), sign(s.irregular ? -1 : 1) {
    for (int64_t i = 0, stretch = 0; i < size; ++i) {
      while (stretch < ends.extent(0) && ends.at<int64_t>(stretch) <= first + i) ++stretch;
      query_index.set(stretch < ends.extent(0) ? stretch / 2 : -1, i);
      // Distinct within a query, in no order, and often the query's own.
      row_index.set(stretch / 2 + 7 * i % 11, i);
      distances.set(s.value(float64), i);
    }
  }

  /// Calls visit(query, what it found) for the entries that count.
  void for_each(const auto& visit) const {
    for (int64_t i = 0; i < size; ++i) {
      const int64_t query = query_index.at<int32_t>(i), row = row_index.at<int32_t>(i);
      if (query >= 0 && row != query + own_offset) visit(query, Found(sign * distances(i), kFirstRow + row));
    }
  }

  [[nodiscard]] auto call(const Setup& s, const auto&... more) const {
    return s.call(query_index, row_index, distances, sign, kFirstRow, own_offset, more...);
  }
};

Case keep_nearest_case(Setup& s) {
  const FoundPairs pairs(s);
  const int64_t queries = s.shape.rows, k = 1 + s.shape.centers % 12;
  const Tensor best(float64, {k, queries}), indices(int64, {k, queries});
  std::vector<std::vector<Found>> lists(queries, std::vector(k, Found(kLargest, -1)));
  for (int64_t query = 0; query < queries; ++query) {
    for (int64_t slot = s.below(k + 1); slot < k; ++slot) {
      lists[query][slot] = {s.value(float64), slot + s.below(2) * 2 * kFirstRow};
    }
    std::ranges::sort(lists[query]);
  }
  best.fill([&](int64_t slot, int64_t query) { return pairs.sign * lists[query][slot].first; });
  indices.fill([&](int64_t slot, int64_t query) { return lists[query][slot].second; });
  pairs.for_each([&](int64_t query, const Found& found) { lists[query].push_back(found); });
  std::ranges::for_each(lists, std::ranges::sort);
  const Tensor next(float64, {k, queries}), next_indices(int64, {k, queries});
  const auto compare = [=](Tally& tally) {
    tally.each(next, "distances", [&](int64_t slot, int64_t query) { return pairs.sign * lists[query][slot].first; });
    tally.each(next_indices, "indices", [&](int64_t slot, int64_t query) { return lists[query][slot].second; });
  };
  return {pairs.call(s, pairs.ends, pairs.first, best, indices).into(next, next_indices), compare};
}

/// An irregular case may have more records than room.
Case keep_within_case(Setup& s) {
  const FoundPairs pairs(s);
  const double limit = pairs.sign * pairs.distances(s.below(pairs.size));
  const int64_t base_rows = 2 * kFirstRow, before = s.below(3), room = before + pairs.size / (s.irregular ? 3 : 1) + 1;
  const Tensor count = Tensor(int64, {1}).fill([&] { return before; }), next_count(int64, {1});
  const Tensor records(int64, {2, room});
  const auto compare = [=](Tally& tally) {
    std::vector<int64_t> fields(2 * before, -1);  // As a Tensor starts.
    pairs.for_each([&](int64_t query, const Found& found) {
      if (found.first <= limit)
        fields.insert(fields.end(), {std::bit_cast<int64_t>(found.first), query * base_rows + found.second});
    });
    tally.same_integer(next_count.at<int64_t>(0), std::ssize(fields) / 2, "count");
    fields.resize(2 * room, -1);
    for (int64_t i = 0; i < 2 * room; ++i) tally.same_integer(records.at<int64_t>(i), fields[i], "records", i);
  };
  return {pairs.call(s, limit, base_rows, count).into(records, next_count), compare};
}

/// The square of a limit exceeds both norms less twice the product by 2^-18 of the norms, up to its own rounding.
Case product_limits_case(Setup& s) {
  constexpr double kRowScale = 0x1p500, kCenterScale = 0x1p540, kUnit = 0x1p-1040, kUnderflow = 0x1p-1070;
  constexpr float kCenterNorm = 40;
  const Tensor products = s.matrix(float64, 2, s.shape.rows).fill([&] {
    return s.below(8) == 0 ? -kLargest : s.value(float64, 4) * kUnit;
  });
  const Tensor terms = s.matrix(float32, s.shape.rows, 3).fill([&] { return square(s.value(float32, 4)); });
  const Tensor limits(float32, {s.shape.rows});
  const auto compare = per_row(limits.extent(0), [=](Tally& tally, int64_t i) {
    const double least = (std::clamp(products(1, i), -30 * kUnit, 30 * kUnit) - kUnderflow) / kUnit;
    const double norms = terms(i, 0) + kCenterNorm, wanted = std::max(norms * (1 + 0x1p-18) - 2 * least, 0.0);
    tally.near(square(limits(i)), wanted, 0x1p-22 * (wanted + norms), "limits", i);
  });
  return {s.call(products, terms, kRowScale, kCenterScale, 30 * kUnit, kUnderflow, kCenterNorm).into(limits), compare};
}

}  // namespace

Recipe recipes::find_ties() { return {ties_case, {{{65536, 1, 2}}}}; }
Recipe recipes::select_nearest() { return {select_case, {{{65536, 1, 2}}}}; }
Recipe recipes::keep_nearest() { return {keep_nearest_case, {{{8192, 1, 9}}}}; }
Recipe recipes::keep_within() { return {keep_within_case, {{{8192}}}}; }
Recipe recipes::product_limits() { return {product_limits_case, {{{65536}}}}; }

}  // namespace nearkit::check
