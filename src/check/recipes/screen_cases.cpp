// Packs rows and centers for the screens, as generators/algorithms/narrow.h, int16.h and wide.h lay them out.

#include "check/recipes.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

/// What fills up a panel of centers.
constexpr double kPaddingNorm = 1e38, kPaddingCoordinate = 0x1p62;

constexpr double kLeastInt16Length = 0x1p-49;

/// A screen's kernel with its inputs, and what it has to make of them.
struct Screen {
  ScreenContract contract;
  Call call;
  Work work;
};

Tensor float_vectors(Setup& s, int64_t count) {
  return Tensor(float32, {s.shape.cols, count}).fill([&] { return s.value(float32) * kScale; });
}

Tensor row_norms(const Tensor& rows) {
  return Tensor(float32, {rows.extent(1)}).fill([&](int64_t row) { return squared_length(rows, row); });
}

Tensor center_norms(const Setup& s, const ScreenContract& contract) {
  return Tensor(float32, {s.padded_centers()}).fill([&](int64_t center) {
    return center < s.shape.centers ? squared_length(contract.centers, center) * (1 - contract.slack) : kPaddingNorm;
  });
}

Tensor center_steps(const Setup& s, const Quantized& centers) {
  return Tensor(float32, {s.padded_centers()}).fill([&](int64_t center) {
    return center < s.shape.centers ? -2 * centers.steps(center) : 0;
  });
}

/// Rounds each vector to a multiple of its step. `limited(integer, col)` may cut that off.
Quantized quantize(const Tensor& vectors, const auto& step_of, const auto& limited) {
  const int64_t cols = vectors.extent(0), count = vectors.extent(1);
  const Tensor steps = Tensor(float32, {count}).fill(step_of);
  const Tensor integers = Tensor(int16, {cols, count}).fill([&](int64_t col, int64_t row) {
    return limited(std::round(vectors(col, row) / steps(row)), col);
  });
  const auto residual = [&](int64_t row) {
    return root_of_squares(cols, [&](int64_t col) { return vectors(col, row) - integers(col, row) * steps(row); });
  };
  return {integers, steps, Tensor(float64, {count}).fill(residual)};
}

/// The byte zero(col) stands for 0. Integers are cut off where their byte would be below `least_byte` or above 255.
Quantized quantize_bytes(const Tensor& vectors, const auto& zero, double least_byte) {
  const auto step = [&](int64_t row) {
    double largest = kScale * 0x1p-12;
    for (int64_t col = 0; col < vectors.extent(0); ++col) largest = std::max(largest, std::abs(vectors(col, row)));
    return largest / 127.5;
  };
  return quantize(vectors, step,
                  [&](double q, int64_t col) { return std::clamp(q, least_byte - zero(col), 255 - zero(col)); });
}

Tensor zero_bytes(Setup& s, int64_t cols) {
  return Tensor(int16, {cols}).fill([&] { return s.irregular ? s.below(256) : 128; });
}

/// Each step is the length over 32,700.
Quantized quantize_int16(const Tensor& vectors) {
  const auto step = [&](int64_t row) { return std::max(std::sqrt(squared_length(vectors, row)) / 32700, 0x1p-64); };
  return quantize(vectors, step, [](double q, int64_t) { return q; });
}

float int16_slack_of(const Shape& shape) { return slack_of(shape) + std::sqrt(static_cast<float>(shape.cols)) / 31000; }

/// Zeros fill up the columns and the rows.
Tensor int16_matrix(const Quantized& vectors, int64_t cols, int64_t rows) {
  return Tensor(int16, {cols, rows}).fill([&](int64_t col, int64_t row) { return vectors.integers.padded(col, row); });
}

Screen narrow_screen(Setup& s) {
  const int64_t rows = s.padded_rows(), cols = s.shape.cols, k = s.shape.centers;
  const float slack = slack_of(s.shape), margin = margin_of(s);
  const ScreenContract contract{float_vectors(s, rows), float_vectors(s, k), margin, slack, s.variant == "differences"};
  const Tensor columns = s.matrix(float32, rows, cols).fill(contract.rows.transposed());
  const Tensor centers = Tensor(float32, {cols, s.padded_centers()}).fill([&](int64_t col, int64_t center) {
    if (center < k) return contract.centers(col, center) * (contract.differences ? 1 : -2);
    return contract.differences && col == 0 ? kPaddingCoordinate : 0;
  });
  const Work work{Unit::float32_operations, (contract.differences ? 3 : 2) * rows * cols * k};
  return {contract, s.call(columns, centers, center_norms(s, contract), slack, margin), work};
}

Screen int16_screen(Setup& s) {
  const int64_t rows = s.padded_rows(), padded = s.padded_centers(), pairs = ceil_div(s.shape.cols, 2);
  const float slack = int16_slack_of(s.shape), margin = margin_of(s);
  ScreenContract contract{float_vectors(s, rows), float_vectors(s, s.shape.centers), margin, slack};
  const Quantized x = quantize_int16(contract.rows), c = quantize_int16(contract.centers);
  const Tensor columns = s.matrix(int16, 2 * rows, pairs).fill([&](int64_t i, int64_t pair) {
    return x.integers.padded(2 * pair + i % 2, i / 2);
  });
  const Tensor norms = center_norms(s, contract), next_rows(int32, {pairs, s.stored_rows()});
  const float largest_norm = std::ranges::max(std::span(&norms.at<float>(), s.shape.centers));
  contract.least_length = kLeastInt16Length;
  contract.largest_center = largest_norm / (1 - slack);
  contract.key_rounding = static_cast<double>(std::bit_ceil(static_cast<uint64_t>(padded))) * 0x1p-23;
  const Call call = s.call(columns, x.steps, int16_matrix(c, 2 * pairs, padded), norms, center_steps(s, c),
                           largest_norm, slack, margin, next_rows, s.row_list());
  // A 16-bit multiplication takes the room of two 8-bit ones.
  return {contract, call, {Unit::int8_operations, 4 * rows * s.shape.cols * s.shape.centers}};
}

ByteInputs byte_inputs(const ScreenContract& contract, const Tensor& zero) {
  ByteInputs in{quantize_bytes(contract.rows, zero, 0),
                quantize_bytes(contract.centers, [](int64_t) { return 128.0; }, 1)};
  for (int64_t center = 0; center < contract.centers.extent(1); ++center) {
    in.largest_norm = std::max(in.largest_norm, std::sqrt(squared_length(in.centers.integers, center)));
    in.largest_residual = std::max(in.largest_residual, in.centers.residuals(center) / in.centers.steps(center));
  }
  in.inflation = contract.slack + 0x1p-18;
  return in;
}

/// Rows that are not listed stay unset. So do the bytes that fill up a row: they meet zeros in the centers.
Screen wide_screen(Setup& s) {
  const int64_t rows = s.shape.rows, cols = s.shape.cols, padded = s.padded_centers();
  const int64_t panel = s.kernel.parameter("panel"), depth = s.kernel.parameter("depth");
  const float slack = slack_of(s.shape), margin = margin_of(s);
  const Tensor centers = float_vectors(s, s.shape.centers), index = s.row_list(),
               all = float_vectors(s, s.stored_rows());
  const auto listed = [&](int64_t col, int64_t i) { return all(col, index.at<int32_t>(i)); };
  ScreenContract contract{Tensor(float32, {cols, rows}).fill(listed), centers, margin, slack};

  const Tensor stored =
      s.matrix(s.type, round_up(cols, std::max<int64_t>(depth, 4 / element_size(s.type))), all.extent(1));
  const Tensor row_steps(float32, {all.extent(1)}), residuals(float32, {all.extent(1)});
  const Tensor steps(float32, {padded}), offsets(int32, {padded});
  float largest_norm = 0, largest_residual = 0;
  if (s.type == uint8) {
    const Tensor zero = zero_bytes(s, cols);
    const ByteInputs& in = contract.bytes.emplace(byte_inputs(contract, zero));
    for (int64_t i = 0; i < rows; ++i) {
      const int32_t row = index.at<int32_t>(i);
      for (int64_t col = 0; col < cols; ++col) stored.set(in.rows.integers(col, i) + zero(col), col, row);
      row_steps.set(in.rows.steps(i), row);
      residuals.set(in.rows.residuals(i), row);
    }
    steps.fill(center_steps(s, in.centers));
    offsets.fill([&](int64_t center) {
      return ordered_sum(cols, false, [&](int64_t col) { return zero(col) * in.centers.integers.padded(col, center); });
    });
    largest_norm = static_cast<float>(in.largest_norm * (1 + in.inflation));
    largest_residual = static_cast<float>(in.largest_residual * (1 + in.inflation));
  } else {
    contract.rows.for_each(
        [&](int64_t col, int64_t i, int64_t) { stored.set(listed(col, i), col, index.at<int32_t>(i)); });
  }

  const Tensor& values = contract.bytes ? contract.bytes->centers.integers : centers;
  const ElementType packed = depth == 1 ? float32 : depth == 2 ? int16 : int8;
  const Tensor panels(packed, {panel * depth, ceil_div(cols, depth), padded / panel});
  panels.fill([&](int64_t i, int64_t step, int64_t p) {
    return values.padded(step * depth + i % depth, p * panel + i / depth);
  });
  const Call call = s.call(stored, index, row_norms(all), row_steps, residuals, panels, center_norms(s, contract),
                           steps, offsets, largest_norm, largest_residual, slack, margin);
  const Unit unit = s.type == uint8 ? Unit::int8_operations : Unit::float32_operations;
  return {contract, call, {unit, 2 * rows * cols * s.shape.centers}};
}

/// The rows are those of the 8-bit screen, and each has one center. Its bounds have to hold, and to follow their
/// formula.
Case pair_bounds_case(Setup& s) {
  const int64_t count = s.shape.rows, cols = s.shape.cols, padded = round_up(cols, 4);
  const float slack = int16_slack_of(s.shape), margin = margin_of(s);
  const Tensor rows = float_vectors(s, s.stored_rows()), centers = float_vectors(s, s.shape.centers);
  const Tensor zero = zero_bytes(s, padded), norms = row_norms(rows);
  const Quantized bytes = quantize_bytes(rows, zero, 0), fine = quantize_int16(centers);
  const Tensor stored = s.matrix(uint8, padded, s.stored_rows()).fill([&](int64_t col, int64_t row) {
    return col < cols ? bytes.integers(col, row) + zero(col) : 255;
  });
  const Tensor residuals = Tensor(float32, {s.stored_rows()}).fill(bytes.residuals);
  const Tensor integers = int16_matrix(fine, padded, s.shape.centers), index = s.row_list(), labels = s.labels();
  const Tensor lower(float32, {count}), upper(float32, {count});
  const auto compare = per_row(count, [=](Tally& tally, int64_t i) {
    const int64_t row = index.at<int32_t>(i), label = labels.at<int32_t>(i);
    const double square = squared_distance(rows, row, centers, label);
    const double dot = ordered_sum(cols, false, [&](int64_t j) { return bytes.integers(j, row) * integers(j, label); });
    const double both = norms(row) + squared_length(centers, label),
                 middle = both - 2 * dot * bytes.steps(row) * fine.steps(label);
    const double error = both * slack + 66000 * fine.steps(label) * residuals(row),
                 room = (both + error) * 0x1p-18 + 0x1p-96;
    const double needed = margin - 2 * kLeastInt16Length, allowed = margin * (1 + 0x1p-18);
    tally.within(lower(i), root(middle - error - room) * (1 - 0x1p-18) - allowed,
                 std::min(root(square), root(middle - error + room)) - needed, "lower", i);
    tally.within(upper(i), std::max(root(square), root(middle + error - room)) + needed,
                 root(middle + error + room) * (1 + 0x1p-18) + allowed, "upper", i);
  });
  const Call call =
      s.call(stored, index, norms, bytes.steps, residuals, zero, integers, fine.steps, labels, slack, margin)
          .into(lower, upper);
  return {call, {Unit::bytes, 3 * count * cols}, compare};
}

template <Screen (*kMake)(Setup&)>
Case nearest_case(Setup& s) {
  const Screen screen = kMake(s);
  const int64_t rows = screen.contract.rows.extent(1);
  const Tensor position(int32, {rows}), upper(float32, {rows}), lower(float32, {rows}), second(float32, {rows});
  const auto compare = [=](Tally& tally) { screen.contract.compare_nearest(tally, position, upper, lower, second); };
  return {screen.call.into(position, upper, lower, second), screen.work, compare};
}

/// The wide screen writes a row's bounds side by side, and the others a center's.
template <Screen (*kMake)(Setup&)>
Case bounds_case(Setup& s) {
  const Screen screen = kMake(s);
  const int64_t rows = screen.contract.rows.extent(1), padded = s.padded_centers(), panel = s.kernel.parameter("panel");
  const Tensor lower =
      kMake == wide_screen ? Tensor(float32, {panel, padded / panel, rows}) : s.matrix(float32, rows, padded);
  const Tensor by_row = kMake == wide_screen ? lower.view(0, {rows, padded}, {padded, 1}) : lower;
  const auto compare = [=](Tally& tally) { screen.contract.compare_lower_bounds(tally, padded, by_row); };
  return {screen.call.into(lower), screen.work, compare};
}

/// The lower bound that a row's score stands for.
auto score_bound(const ScreenContract& contract) {
  return [norms = row_norms(contract.rows), slack = contract.slack, margin = contract.margin](
             int64_t row, double score) { return root(score + norms(row) * (1 - slack)) * (1 - 0x1p-20) - margin; };
}

/// A score is judged by its lower bound, and the two minima by the scores.
Case scores_case(Setup& s) {
  const Screen screen = wide_screen(s);
  const int64_t panel = s.kernel.parameter("panel"), panels = s.padded_centers() / panel, rows = s.padded_rows();
  const Tensor scores(float32, {panel, panels, rows}), minima(float32, {panel, rows}), lowest(float32, {rows});
  const auto bound = [=, bound_of = score_bound(screen.contract)](int64_t row, int64_t center) {
    return bound_of(row, scores(center % panel, center / panel, row));
  };
  const auto compare = [=, last = s.shape.rows - 1](Tally& tally) {
    screen.contract.compare_lower_bounds(tally, panel * panels, bound);
    // The last row fills up the last tile.
    tally.each(scores, "scores",
               [&](int64_t lane, int64_t i, int64_t row) { return scores(lane, i, std::min(row, last)); });
    tally.each(minima, "minima", [&](int64_t lane, int64_t row) {
      return lowest_of(panels, [&](int64_t i) { return scores(lane, i, row); }).first;
    });
    tally.each(lowest, "lowest",
               [&](int64_t row) { return lowest_of(panel, [&](int64_t lane) { return minima(lane, row); }).first; });
  };
  return {screen.call.into(scores, minima, lowest), screen.work, compare};
}

/// A row's limit is the true score of some center. A mark says that the pair's lower bound is within it.
Case marks_case(Setup& s) {
  const int64_t panel = s.kernel.parameter("panel"), rows = s.padded_rows();
  s.shape.centers = std::min(s.shape.centers, 32 * panel);
  const Screen screen = wide_screen(s);
  const ScreenContract& contract = screen.contract;
  const Tensor limits = Tensor(float32, {s.shape.rows}).fill([&](int64_t row) {
    return squared_distance(contract.rows, row, contract.centers, s.below(s.shape.centers)) -
           squared_length(contract.rows, row);
  });
  const Tensor marks(uint32, {panel, rows}), lanes(uint64, {rows});
  const auto compare = [=, bound_of = score_bound(contract), last = s.shape.rows - 1](Tally& tally) {
    contract.for_lower_bounds(32 * panel, [&](int64_t row, int64_t center, Interval lower) {
      const bool marked = (marks.at<uint32_t>(center % panel, row) >> (center / panel) & 1) != 0;
      const double reach = bound_of(row, limits(row));
      tally.expect(marked ? lower.least <= reach : lower.most >= reach, "marks", row, center);
    });
    tally.each(marks, "marks", [&](int64_t lane, int64_t row) { return marks(lane, std::min(row, last)); });
    tally.each(lanes, "lanes", [&](int64_t row) {
      uint64_t bits = 0;
      for (int64_t lane = 0; lane < panel; ++lane) bits |= uint64_t{marks(lane, row) != 0} << lane;
      return bits;
    });
  };
  return {screen.call.with(limits).into(marks, lanes), screen.work, compare};
}

}  // namespace

Recipe recipes::nearest_narrow() { return {nearest_case<narrow_screen>, {{{512, 8, 64}}, {{1344, 3, 64}}}}; }
Recipe recipes::lower_bounds_narrow() { return {bounds_case<narrow_screen>, {{{128, 8, 64}}}}; }
Recipe recipes::nearest_int16() {
  return {nearest_case<int16_screen>, {{{2048, 8, 64}, "narrow"}, {{2048, 13, 8}, "narrow"}, {{32, 128, 20}, "wide"}}};
}
Recipe recipes::lower_bounds_int16() {
  return {bounds_case<int16_screen>, {{{64, 8, 64}, "narrow"}, {{32, 128, 20}, "wide"}}};
}
Recipe recipes::pair_bounds() { return {pair_bounds_case, {{{768, 128, 1024}}, {{512, 768, 512}}}}; }

Recipe recipes::nearest_wide() {
  return {nearest_case<wide_screen>,
          {{{384, 128, 1024}, "plain"}, {{192, 784, 256}, "plain"}, {{192, 768, 1024}, "plain"}, {{384, 128, 16}}}};
}

Recipe recipes::lower_bounds_wide() { return {bounds_case<wide_screen>, {{{96, 128, 256}, "plain"}, {{96, 784, 16}}}}; }

Recipe recipes::scores_wide() { return {scores_case, {{{96, 128, 256}}, {{96, 784, 256}}, {{8, 128, 3072}}}}; }

Recipe recipes::mark_wide() { return {marks_case, {{{96, 64, 256}}, {{96, 224, 256}}}}; }

}  // namespace nearkit::check
