// The kernels that make and follow lists of rows.

#include "check/recipes.h"
#include "check/running_sums.h"

namespace nearkit::check {
namespace {

/// The words of a row have a few marks, or by the kind of values all or none, half, or hardly any.
Tensor random_marks(Setup& s, int64_t rows) {
  const int64_t panels = ceil_div(s.shape.centers, 64) + (s.irregular ? 2 : 0);
  return s.matrix(uint64, rows, panels).fill([&] {
    uint64_t few = 0;
    for (int64_t left = s.below(4); left > 0; --left) few |= uint64_t{1} << s.below(64);
    const std::array<uint64_t, 4> by_kind{few, 0 - s.bits() % 2, s.bits(), s.below(8) == 0 ? few : 0};
    return by_kind.at(static_cast<size_t>(s.values));
  });
}

/// An irregular case cuts the rows into stretches.
int32_t span_for(Setup& s, const Tensor& marks) {
  return static_cast<int32_t>(s.irregular ? 1 + s.below(marks.extent(1)) : marks.extent(1));
}

/// A stretch with fewer than `least` marks has no pairs.
Tensor ends_of(const Tensor& marks, int64_t span, int32_t least) {
  const int64_t in_row = ceil_div(marks.extent(1), span);
  return running_sums(marks.extent(0) * in_row, [&](int64_t stretch) {
    int64_t count = 0;
    for (int64_t first = stretch % in_row * span, panel = first; panel < std::min(first + span, marks.extent(1));
         ++panel) {
      count += std::popcount(marks.at<uint64_t>(stretch / in_row, panel));
    }
    return count < least ? 0 : count;
  });
}

Case count_case(Setup& s) {
  const Tensor marks = random_marks(s, rows_to_sum(s));
  const int32_t span = span_for(s, marks), least = static_cast<int32_t>(1 + s.below(2));
  const Tensor expected = ends_of(marks, span, least), ends = running_blocks(expected.extent(0));
  return {s.call(marks, span, least).into(ends), running_sums_in(ends, expected)};
}

/// An irregular list begins anywhere. One that gets to the last pair goes a little past it.
Case list_case(Setup& s) {
  const Tensor marks = random_marks(s, s.shape.rows);
  const int32_t span = span_for(s, marks), problems = s.problems_in(s.shape.rows), centers_each = 1000;
  const Tensor ends = ends_of(marks, span, static_cast<int32_t>(1 + s.below(2)));
  const int64_t total = ends.at<int64_t>(ends.extent(0) - 1), first = s.irregular ? s.below(total + 1) : 0;
  const int64_t size = std::min(total - first, 2 * s.shape.rows) + 3, in_row = ends.extent(0) / s.shape.rows;
  const Tensor row_index(int32, {size}), center_index(int32, {size});
  const auto compare = [=](Tally& tally) {
    std::vector<std::pair<int64_t, int64_t>> pairs;
    for (int64_t stretch = 0; stretch < ends.extent(0); ++stretch) {
      const int64_t row = stretch / in_row, earlier = row / (marks.extent(0) / problems) * centers_each;
      for (int64_t center = stretch % in_row * span * 64; std::ssize(pairs) < ends.at<int64_t>(stretch); ++center) {
        if ((marks.at<uint64_t>(row, center / 64) >> center % 64 & 1) != 0) pairs.emplace_back(row, earlier + center);
      }
    }
    pairs.resize(first + size, {-1, 0});
    tally.each(row_index, "row_index", [&](int64_t i) { return pairs[first + i].first; });
    tally.each(center_index, "center_index", [&](int64_t i) { return pairs[first + i].second; });
  };
  return {s.call(marks, span, ends, first, problems, centers_each).into(row_index, center_index), compare};
}

Case far_case(Setup& s) {
  const int64_t rows = s.shape.rows;
  const Tensor distances = Tensor(float64, {rows}).fill([&] { return square(s.value(float64)); });
  const Tensor weights = s.weights(rows), marks(uint64, {rows});
  const double threshold = distances(s.below(rows));
  const auto expected = [=](int64_t i) { return distances(i) > threshold && weights(i) > 0; };
  return {s.call(distances, weights, threshold).into(marks), exactly(marks, "marks", expected)};
}

Case gather_case(Setup& s) {
  const Tensor values = Tensor(s.type, {s.stored_rows()}).fill([&] { return s.below(1 << 30) - 1; });
  const Tensor list = s.row_list(), out(s.type, {s.shape.rows});
  const auto expected = [=](int64_t i) { return values(list.at<int32_t>(i)); };
  return {s.call(list, values).into(out), traffic({list, out, out}), exactly(out, "out", expected)};
}

Case pick_case(Setup& s) {
  const Tensor rows = s.data(s.type, s.shape.cols, s.stored_rows()), index = s.row_list_with_holes();
  const Tensor picked = s.matrix(float64, s.shape.cols, s.shape.rows).fill([] { return kUntouched; });
  const auto expected = [=](int64_t col, int64_t i) {
    return index(i) < 0 ? kUntouched : rows(col, index.at<int32_t>(i));
  };
  return {s.call(rows, index).into(picked), exactly(picked, "picked", expected)};
}

Case sequence_case(Setup& s) {
  const double first = s.type == float64 ? s.value(float64) : static_cast<double>(s.below(2000) - 500);
  const auto step = static_cast<int32_t>(s.irregular ? s.below(INT32_MAX) : 1);
  const auto run = static_cast<int32_t>(s.irregular ? 1 + s.below(5) : 1);
  const auto period = static_cast<int32_t>(s.irregular ? 1 + s.below(9) : INT32_MAX);
  const Tensor out(s.type, {s.shape.rows});
  const auto expected = [=](int64_t i) { return first + static_cast<double>(step * (i / run) % period); };
  return {s.call(first, step, run, period).into(out), exactly(out, "out", expected)};
}

}  // namespace

Recipe recipes::count_marks() { return {count_case, {{{65536, 1, 1024}}}}; }
Recipe recipes::list_pairs() { return {list_case, {{{65536, 1, 64}}}}; }
Recipe recipes::mark_far() { return {far_case, {{{65536}}}}; }
Recipe recipes::gather() { return {gather_case, {{{65536}}}}; }
Recipe recipes::pick_rows() { return {pick_case, {{{128, 128}}}}; }
Recipe recipes::sequence() { return {sequence_case, {{{65536}}}}; }

}  // namespace nearkit::check
