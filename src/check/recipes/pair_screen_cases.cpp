// The screens of the pipeline of pairs. They have to be sound, and no looser than their proven error.

#include "check/recipes.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

constexpr int64_t kSlab = 64, kPanel = 64;

/// Every run begins with a whole quad.
Tensor quad_matrix(const Setup& s, int64_t cols, int64_t rows) {
  return {float32, {round_up(cols, 4), rows}, s.irregular ? 4 : 0};
}

Tensor framed(Setup& s, int64_t count) {
  return quad_matrix(s, s.shape.cols, count).fill([&](int64_t col) {
    return col < s.shape.cols ? s.value(float32) * kScale : 0;
  });
}

double length(const Tensor& vectors, int64_t i) { return std::sqrt(squared_length(vectors, i)); }

/// Vectors in 8 bits, as generators/algorithms/pairs/pack.h lays them out.
struct Packed {
  enum Term { kNorm, kStep, kResidual };
  bool centers;
  Tensor vectors;
  int64_t problems, cols = vectors.extent(0), count = vectors.extent(1), each = count / problems;
  int64_t run = round_up(each, kPanel), padded = problems * run;
  Tensor terms, words;

  /// Leaves the terms and the words unset.
  Packed(const Setup& s, const Tensor& given, bool as_centers, ElementType word_type, int64_t stacked = 1)
      : centers(as_centers),
        vectors(given),
        problems(stacked),
        terms(quad_matrix(s, padded, 3)),
        words(word_type, {(centers ? kPanel : 16) * kSlab / element_size(word_type), ceil_div(cols, kSlab),
                          padded / (centers ? kPanel : 16)}) {}

  /// Where a vector is packed.
  [[nodiscard]] int64_t place_of(int64_t i) const { return i / each * run + i % each; }
  [[nodiscard]] double term(int64_t i, Term which) const { return terms(place_of(i), which); }
  [[nodiscard]] int8_t& integer(int64_t col, int64_t i) const { return stored(col, place_of(i)); }

  [[nodiscard]] int8_t& stored(int64_t col, int64_t i) const {
    const int64_t word = col % kSlab / 4;
    const int64_t place = centers ? (i % 16 / 2 * 8 + i % kPanel / 16 * 2 + i % 2) * 16 + word
                                  : (word / 2 % 2 * 32 + i % 8 * 4 + word / 4) * 4 + word % 2 * 2 + i / 8 % 2;
    return (&words.at<int8_t>(0, col / kSlab, centers ? i / kPanel : i / 16))[4 * place + col % 4];
  }

  [[nodiscard]] double ideal_step(int64_t i) const {
    double step = std::max(length(vectors, i) / 1950, 0x1p-60);
    for (int64_t col = 0; col < cols; ++col) step = std::max(step, std::abs(vectors(col, i)) / 127);
    return step;
  }
  [[nodiscard]] double steps_long(int64_t i) const {
    return root_of_squares(cols, [&](int64_t col) { return integer(col, i); });
  }
  [[nodiscard]] double residual(int64_t i) const {
    return root_of_squares(
        cols, [&, step = term(i, kStep)](int64_t col) { return vectors(col, i) - integer(col, i) * step; });
  }

  void fill(double slack) const {
    std::fill_n(words.address(), words.bytes(), std::byte{0});
    terms.fill([](int64_t, int64_t term) { return term == kNorm ? kFar : 0; });
    for (int64_t i = 0; i < count; ++i) {
      terms.set(square(length(vectors, i)) * (1 - slack), place_of(i), kNorm);
      terms.set(ideal_step(i), place_of(i), kStep);
      for (int64_t col = 0; col < cols; ++col)
        integer(col, i) = static_cast<int8_t>(std::lround(vectors(col, i) / term(i, kStep)));
      terms.set(residual(i) * (1 + 0x1p-23), place_of(i), kResidual);
    }
  }

  /// Either neighbour will do for a value halfway between two steps, so a residual is judged by the integers as found.
  void compare(Tally& tally, double slack) const {
    const auto width = static_cast<double>(cols);
    const double rounding = (width + 4) * 0x1p-24;
    for (int64_t at = 0; at < padded; ++at) {
      const bool real = at % run < each;
      const int64_t i = at / run * each + at % run;
      const double step = terms(at, kStep);
      for (int64_t col = 0; col < round_up(cols, kSlab); ++col) {
        const double x = real && col < cols ? vectors(col, i) / step : 0;
        tally.near(stored(col, at), x, 0.5001, "integers", col, i);
      }
      const double norm = real ? square(length(vectors, i)) * (1 - slack) : kFar;
      const double ideal = real ? ideal_step(i) : 0, error = real ? residual(i) : 0;
      tally.near(terms(at, kNorm), norm, norm * rounding, "norms", i);
      tally.near(step, ideal, ideal * rounding, "steps", i);
      tally.within(terms(at, kResidual), error,
                   error * (1 + (width + 16) * 0x1p-22) + std::sqrt(width) * step * 0x1p-13, "residuals", i);
    }
  }

  /// The most that any vector's integers measure, and any residual in its own steps.
  [[nodiscard]] std::array<double, 2> extremes() const {
    std::array<double, 2> most{};
    for (int64_t i = 0; i < count; ++i)
      most = {std::max(most[0], steps_long(i)), std::max(most[1], term(i, kResidual) / term(i, kStep))};
    return most;
  }
};

Case pack_rows_case(Setup& s) {
  const Packed rows(s, framed(s, s.shape.rows), false, int32);
  const float slack = slack_of(s.shape);
  return {s.call(rows.vectors, slack).into(rows.terms, rows.words), [=](Tally& tally) { rows.compare(tally, slack); }};
}

/// The shape's rows are the centers.
Case pack_centers_case(Setup& s) {
  const int32_t problems = s.problems();
  const Packed centers(s, framed(s, problems * s.shape.rows), true, int32, problems);
  const Tensor terms = centers.terms, extremes(float32, {2});
  const float slack = slack_of(s.shape);
  const auto compare = [=](Tally& tally) {
    centers.compare(tally, slack);
    const auto [longest, residual] = centers.extremes();
    // The kernel bounds the integers by the center and its residual.
    double bound = 0;
    for (int64_t i = 0; i < centers.count; ++i) {
      bound = std::max(
          bound, (length(centers.vectors, i) + centers.term(i, Packed::kResidual)) / centers.term(i, Packed::kStep));
    }
    tally.within(extremes(0), std::max(longest, bound * (1 - 0x1p-21)), bound * (1 + 0x1p-17 + 2 * slack), "extremes",
                 0);
    tally.within(extremes(1), residual * (1 - 0x1p-21), residual * (1 + 0x1p-21), "extremes", 1);
  };
  return {s.call(centers.vectors, slack, problems).into(terms, centers.words, extremes), compare};
}

struct FramedPairs {
  int32_t problems, k;
  float slack, margin;
  Tensor rows, centers;
  Work work;

  /// In a stack, the count is rounded up for each problem.
  FramedPairs(Setup& s, int64_t count, int32_t stacked = 1)
      : problems(stacked),
        k(static_cast<int32_t>(s.shape.centers)),
        slack(slack_of(s.shape)),
        margin(margin_of(s)),
        rows(framed(s, problems == 1 ? count : problems * round_up(ceil_div(count, problems), kPanel))),
        centers(framed(s, problems * s.shape.centers)),
        work{Unit::float32_operations, 3 * count * s.shape.cols * s.shape.centers} {}

  [[nodiscard]] int64_t count() const { return rows.extent(1); }
  [[nodiscard]] int64_t first_center(int64_t row) const { return row / (count() / problems) * k; }

  [[nodiscard]] double distance(int64_t row, int64_t center) const {
    return root_of_squares(
        rows.extent(0), [&](int64_t col) { return double{rows.at<float>(col, row)} - centers.at<float>(col, center); });
  }
};

struct FloatPairs : FramedPairs {
  using FramedPairs::FramedPairs;

  /// How far a distance from this row may be off, as the frame rounds it.
  [[nodiscard]] Interval error(int64_t row) const {
    const double centering = length(rows, row) * 0x1p-22;
    return {centering * (1 - slack) + margin, centering * (1 + slack) + margin};
  }

  /// Where the screen may put a squared distance. It ranks the centers by this,
  [[nodiscard]] Interval score(int64_t row, int64_t center) const {
    const double exact = square(distance(row, center));
    return {exact * (1 - slack), exact * (1 + slack)};
  }
  /// and can prove that the square is no less than this.
  [[nodiscard]] double proven(int64_t row, int64_t center) const { return score(row, center).least * (1 - slack); }

  [[nodiscard]] Tensor marks(const Setup& s) const {
    return s.matrix(uint64, count(), ceil_div(s.shape.centers, kPanel));
  }
  [[nodiscard]] Call guess(const Setup& s) const { return s.call(rows, centers, problems); }
  [[nodiscard]] Call mark(const Setup& s, const Tensor& limits) const {
    return s.call(rows, centers, problems, limits, slack, margin);
  }
};

/// Has the members of FloatPairs, in their 8-bit forms.
struct BytePairs : FramedPairs {
  Packed x, c;
  Tensor extremes{float32, {2}};

  BytePairs(Setup& s, int64_t count, int32_t stacked)
      : FramedPairs(s, count, stacked), x(s, rows, false, int8), c(s, centers, true, int8, stacked) {
    x.fill(slack);
    c.fill(slack);
    extremes.fill([most = c.extremes()](int64_t i) { return most.at(i) * (1 + 0x1p-23); });
    work = {Unit::int8_operations, work.amount / 3 * 2};
  }

  /// The slack covers the frame's rounding.
  [[nodiscard]] Interval error(int64_t) const { return {margin, margin}; }

  [[nodiscard]] Interval score(int64_t row, int64_t center) const {
    const double dot =
        ordered_sum(x.cols, false, [&](int64_t col) { return x.integer(col, row) * c.integer(col, center); });
    const double steps = x.terms(row, Packed::kStep) * c.term(center, Packed::kStep);
    const double norms = x.terms(row, Packed::kNorm) + c.term(center, Packed::kNorm);
    const double middle = norms - 2 * steps * dot, rounding = 8 * steps + norms * 0x1p-18;
    return {middle - rounding, middle + rounding};
  }
  [[nodiscard]] double proven(int64_t row, int64_t center) const {
    const double residuals = x.terms(row, Packed::kResidual) * extremes(0) + length(rows, row) * extremes(1);
    const double in_steps = residuals * (1 + 0x1p-16 + 2 * slack) + 8 * x.terms(row, Packed::kStep);
    return score(row, center).least - 2 * c.term(center, Packed::kStep) * in_steps;
  }

  [[nodiscard]] Tensor marks(const Setup&) const { return {uint16, {32, x.padded / 8, c.run / kPanel}}; }
  [[nodiscard]] Call guess(const Setup& s) const { return s.call(x.words, x.terms, c.words, c.terms, problems, k); }
  [[nodiscard]] Call mark(const Setup& s, const Tensor& limits) const {
    return s.call(x.words, x.terms, c.words, c.terms, problems, extremes, limits, slack, margin);
  }
};

template <class Pairs>
Case guess_case(Setup& s) {
  const Pairs pairs(s, s.shape.rows, s.problems());
  const Tensor labels(int32, {pairs.count()});
  const auto compare = per_row(labels.extent(0), [=, k = s.shape.centers](Tally& tally, int64_t row) {
    const int64_t first = pairs.first_center(row);
    const double best = lowest_of(k, [&](int64_t center) { return pairs.score(row, first + center).most; }).first;
    const int64_t label = labels.at<int32_t>(row);
    tally.expect(label >= first && label < first + k && pairs.score(row, label).least <= best, "labels", row);
  });
  return {pairs.guess(s).into(labels), pairs.work, compare};
}

/// Most limits only just reach some center, as the first row's does the first.
template <class Pairs>
Case mark_case(Setup& s) {
  const Pairs pairs(s, s.shape.rows, s.problems());
  const Tensor limits = Tensor(float32, {pairs.count()}).fill([&](int64_t row) {
    const double distance = pairs.distance(row, row == 0 ? 0 : pairs.first_center(row) + s.below(s.shape.centers));
    const double just = std::max(distance - pairs.error(row).least, 0.0) * (1 + 0x1p-23);
    const std::array<double, 8> kinds{just, just, just, just, just * 0.99, just * 2 * s.uniform(), -1, kUnbounded};
    return kinds.at(row == 0 ? 0 : s.below(8));
  });
  const Tensor marks = pairs.marks(s);
  // Quarters of words lie as the whole words would.
  const bool quarters = marks.type() == uint16;
  const int64_t rows = round_up(pairs.count(), quarters ? kPanel : 1);
  const auto compare = per_row(rows, [=, shape = s.shape](Tally& tally, int64_t row) {
    const double limit = row < pairs.count() ? limits(row) : -1;
    const Interval error = limit < 0 ? Interval{} : pairs.error(row);
    for (int64_t own = 0; own < round_up(shape.centers, kPanel); ++own) {
      const int64_t center = pairs.first_center(row) + own;
      const bool real = limit >= 0 && own < shape.centers;
      const int64_t panel = own / kPanel;
      const uint64_t word = quarters ? marks.at<uint64_t>(4 * row, 0, panel) : marks.at<uint64_t>(row, panel);
      if ((word >> own % kPanel & 1) != 0) {
        tally.expect(real && pairs.proven(row, center) <= square(limit + error.most) * (1 + 0x1p-16), "a mark", row,
                     center);
      } else {
        tally.expect(!real || pairs.distance(row, center) > limit + error.least, "a missing mark", row, center);
      }
    }
  });
  return {pairs.mark(s, limits).into(marks), pairs.work, compare};
}

/// An irregular case withdraws about half of the upper bounds.
Case refine_case(Setup& s) {
  const FloatPairs pairs(s, s.stored_rows());
  const Tensor row_index = s.row_list_with_holes(), center_index = s.labels();
  const Tensor lower(float32, {s.shape.rows}), upper(float32, {s.shape.rows});
  const float clamped_from = s.irregular ? static_cast<float>(pairs.distance(0, 0)) : kUnbounded;
  const auto compare = per_row(lower.extent(0), [=](Tally& tally, int64_t i) {
    const int64_t row = row_index.at<int32_t>(i);
    if (row < 0) return tally.expect(lower(i) == kFar && upper(i) == kUnbounded, "the bounds of no pair", i);
    const double distance = pairs.distance(row, center_index.at<int32_t>(i));
    const Interval error = pairs.error(row);
    const double room = (distance + error.most) * (pairs.slack + 0x1p-19), most = distance + error.most + room;
    tally.within(lower(i), distance - error.most - room, distance - error.least, "lower", i);
    if (upper(i) == kUnbounded && most >= clamped_from) return;
    tally.within(upper(i), distance + error.least, std::min<double>(most, std::nextafter(clamped_from, 0.0F)), "upper",
                 i);
  });
  const Call call = s.call(pairs.rows, row_index, pairs.centers, center_index, pairs.slack, pairs.margin, clamped_from)
                        .into(lower, upper);
  return {call, traffic({pairs.rows, row_index, center_index, lower, upper}), compare};
}

/// Ragged squares reach past the largest limit.
Case limits_case(Setup& s) {
  const Tensor squares = s.matrix(float64, 2, s.shape.rows).fill([&] { return square(s.value(float64, 60)); });
  const Tensor limits(float32, {s.shape.rows});
  const float margin = margin_of(s);
  const auto compare = per_row(limits.extent(0), [=](Tally& tally, int64_t i) {
    const double needed = std::sqrt(squares(1, i)) * kScale + 3.0 * margin, largest = kUnbounded;
    tally.within(limits(i), std::min(needed, largest), std::min(needed * (1 + 0x1p-19), largest), "limits", i);
  });
  return {s.call(squares, kScale, margin).into(limits), compare};
}

}  // namespace

Recipe recipes::pack_rows() { return {pack_rows_case, {{{2048, 128}}}}; }
Recipe recipes::pack_centers() { return {pack_centers_case, {{{1024, 128}}}}; }
Recipe recipes::guess_bytes() { return {guess_case<BytePairs>, {{{512, 128, 256}}}}; }
Recipe recipes::guess_floats() { return {guess_case<FloatPairs>, {{{2048, 8, 64}}}}; }
Recipe recipes::mark_bytes() { return {mark_case<BytePairs>, {{{512, 128, 256}}}}; }
Recipe recipes::mark_floats() { return {mark_case<FloatPairs>, {{{2048, 8, 64}}}}; }
Recipe recipes::refine_pairs() { return {refine_case, {{{2048, 8, 64}, "narrow"}, {{2048, 128, 1024}, "wide"}}}; }
Recipe recipes::frame_limits() { return {limits_case, {{{65536}}}}; }

}  // namespace nearkit::check
