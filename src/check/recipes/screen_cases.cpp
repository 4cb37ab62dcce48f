// Packs rows and centers for the screens, as generators/algorithms/narrow.h, int16.h and wide.h lay them out.

#include "check/recipes.h"
#include "check/screen_contract.h"

namespace nearkit::check {
namespace {

/// What fills up a panel of centers.
constexpr double kPaddingNorm = 1e38, kPaddingCoordinate = 0x1p62;

Matrix<double> float_vectors(Setup& s, int64_t count) {
  Matrix<double> vectors{count, s.shape.cols, std::vector<double>(count * s.shape.cols)};
  for (double& value : vectors.values) value = static_cast<float>(s.value(float32) * kScale);
  return vectors;
}

Tensor center_norms(const ScreenContract& contract, int64_t padded) {
  return Tensor(float32, {padded}).fill([&](int64_t center) {
    return center < contract.centers.rows ? squared_length(contract.centers, center) * (1 - contract.slack)
                                          : kPaddingNorm;
  });
}

struct NarrowScreen {
  detail::CompiledKernel kernel;
  int64_t rows, padded;
  float slack, margin;
  ScreenContract contract;
  Tensor columns, centers, norms;
  Work work;

  explicit NarrowScreen(Setup& s)
      : kernel(s.kernel),
        rows(round_up(s.shape.rows, kernel.parameter("tile"))),
        padded(round_up(s.shape.centers, kernel.parameter("panel"))),
        slack(slack_of(s.shape)),
        margin(margin_of(s)),
        contract{float_vectors(s, rows), float_vectors(s, s.shape.centers), margin, slack, s.variant == "differences"},
        columns(s.matrix(float32, rows, s.shape.cols)),
        centers(float32, {s.shape.cols, padded}),
        norms(center_norms(contract, padded)),
        work{Unit::float32_operations, (contract.differences ? 3 : 2) * rows * s.shape.cols * s.shape.centers} {
    columns.fill([&](int64_t row, int64_t col) { return contract.rows(row, col); });
    centers.fill([&](int64_t col, int64_t center) {
      if (center < s.shape.centers) return contract.centers(center, col) * (contract.differences ? 1 : -2);
      return contract.differences && col == 0 ? kPaddingCoordinate : 0;
    });
  }

  template <class... Outputs>
  void operator()(const Outputs&... outputs) const {
    kernel(columns, centers, norms, slack, margin, outputs...);
  }
};

/// The byte zero[col] stands for 0. Integers are cut off where their byte would be below `least_byte` or above 255.
Quantized quantize(const Matrix<double>& vectors, const std::vector<double>& zero, double least_byte) {
  Quantized result{vectors};
  for (int64_t row = 0; row < vectors.rows; ++row) {
    double largest = kScale * 0x1p-12, error = 0;
    for (int64_t col = 0; col < vectors.cols; ++col) largest = std::max(largest, std::abs(vectors(row, col)));
    const double step = static_cast<float>(largest / 127.5);
    for (int64_t col = 0; col < vectors.cols; ++col) {
      const double x = vectors(row, col), q = std::clamp(std::round(x / step), least_byte - zero[col], 255 - zero[col]);
      result.integers(row, col) = q;
      error += (x - q * step) * (x - q * step);
    }
    result.steps.push_back(step);
    result.residuals.push_back(std::sqrt(error));
  }
  return result;
}

struct WideScreen {
  detail::CompiledKernel kernel;
  int64_t rows, panel, depth, steps, padded;
  float slack, margin, largest_norm = 0, largest_residual = 0;
  ScreenContract contract;
  Tensor stored, index, row_norms, row_steps, row_residuals;
  Tensor centers, norms, center_steps, center_offsets;
  Work work;

  explicit WideScreen(Setup& s)
      : kernel(s.kernel),
        rows(s.shape.rows),
        panel(kernel.parameter("panel")),
        depth(kernel.parameter("depth")),
        steps(ceil_div(s.shape.cols, depth)),
        padded(round_up(s.shape.centers, panel)),
        slack(slack_of(s.shape)),
        margin(margin_of(s)),
        contract{{rows, s.shape.cols}, float_vectors(s, s.shape.centers), margin, slack},
        // The bytes that fill up a row stay unset: they meet zeros in the centers.
        stored(s.matrix(s.type, round_up(s.shape.cols, std::max<int64_t>(depth, 4 / element_size(s.type))),
                        s.stored_rows())),
        index(s.row_list()),
        row_norms(float32, {s.stored_rows()}),
        row_steps(float32, {s.stored_rows()}),
        row_residuals(float32, {s.stored_rows()}),
        centers(depth == 1   ? float32
                : depth == 2 ? int16
                             : int8,
                {panel * depth, steps, padded / panel}),
        norms(center_norms(contract, padded)),
        center_steps(float32, {padded}),
        center_offsets(int32, {padded}),
        work{s.type == uint8 ? Unit::int8_operations : Unit::float32_operations,
             2 * rows * s.shape.cols * s.shape.centers} {
    const Matrix<double> all = float_vectors(s, s.stored_rows());
    for (int64_t row = 0; row < all.rows; ++row) row_norms.set(squared_length(all, row), row);
    for (int64_t i = 0; i < rows; ++i) {
      const double* listed = &all(index.at<int32_t>(i), 0);
      contract.rows.values.insert(contract.rows.values.end(), listed, listed + all.cols);
    }
    if (s.type == uint8) {
      use_bytes(s, contract.bytes.emplace());
    } else {
      store_rows(contract.rows, std::vector<double>(all.cols));
      pack_centers(contract.centers);
    }
  }

  void use_bytes(Setup& s, ByteInputs& in) {
    std::vector<double> zero(s.shape.cols, 128);
    in.centers = quantize(contract.centers, zero, 1);
    for (double& byte : zero) byte = static_cast<double>(s.irregular ? s.below(256) : 128);
    in.rows = quantize(contract.rows, zero, 0);
    store_rows(in.rows.integers, zero);
    pack_centers(in.centers.integers);

    for (int64_t i = 0; i < rows; ++i) {
      row_steps.set(in.rows.steps[i], index.at<int32_t>(i));
      row_residuals.set(in.rows.residuals[i], index.at<int32_t>(i));
    }
    for (int64_t center = 0; center < padded; ++center) {
      const bool real = center < s.shape.centers;
      center_steps.set(real ? -2 * in.centers.steps[center] : 0, center);
      center_offsets.set(real ? std::inner_product(zero.begin(), zero.end(), &in.centers.integers(center, 0), 0.0) : 0,
                         center);
      if (!real) continue;
      in.largest_norm = std::max(in.largest_norm, std::sqrt(squared_length(in.centers.integers, center)));
      in.largest_residual = std::max(in.largest_residual, in.centers.residuals[center] / in.centers.steps[center]);
    }
    in.inflation = slack + 0x1p-18;
    largest_norm = static_cast<float>(in.largest_norm * (1 + in.inflation));
    largest_residual = static_cast<float>(in.largest_residual * (1 + in.inflation));
  }

  /// Rows that are not listed stay unset.
  void store_rows(const Matrix<double>& listed, const std::vector<double>& zero) const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t col = 0; col < listed.cols; ++col) stored.set(listed(i, col) + zero[col], col, index.at<int32_t>(i));
      for (int64_t col = listed.cols; depth == 1 && col < steps; ++col) stored.set(0, col, index.at<int32_t>(i));
    }
  }

  void pack_centers(const Matrix<double>& values) const {
    for (int64_t center = 0; center < padded; ++center) {
      for (int64_t col = 0; col < centers.extent(1) * depth; ++col) {
        centers.set(center < values.rows && col < values.cols ? values(center, col) : 0,
                    center % panel * depth + col % depth, col / depth, center / panel);
      }
    }
  }

  template <class... Outputs>
  void operator()(const Outputs&... outputs) const {
    kernel(stored, index, row_norms, row_steps, row_residuals, centers, norms, center_steps, center_offsets,
           largest_norm, largest_residual, slack, margin, outputs...);
  }
};

constexpr double kLeastInt16Length = 0x1p-49;

/// Each step is the length over 32,700.
Quantized quantize_int16(const Matrix<double>& vectors) {
  Quantized result{vectors};
  for (int64_t row = 0; row < vectors.rows; ++row) {
    const double step = static_cast<float>(std::max(std::sqrt(squared_length(vectors, row)) / 32700, 0x1p-64));
    for (int64_t col = 0; col < vectors.cols; ++col) result.integers(row, col) = std::round(vectors(row, col) / step);
    result.steps.push_back(step);
  }
  return result;
}

float int16_slack_of(const Shape& shape) { return slack_of(shape) + std::sqrt(static_cast<float>(shape.cols)) / 31000; }

/// Zeros fill up the columns and the rows.
Tensor int16_matrix(const Quantized& vectors, int64_t cols, int64_t rows) {
  return Tensor(int16, {cols, rows}).fill([&](int64_t col, int64_t row) {
    return row < vectors.integers.rows && col < vectors.integers.cols ? vectors.integers(row, col) : 0;
  });
}

struct Int16Screen {
  detail::CompiledKernel kernel;
  int64_t rows, padded;
  float slack, margin, largest_norm = 0;
  ScreenContract contract;
  Tensor columns, row_steps, centers, norms, center_steps, next_rows, next_index;
  Work work;

  explicit Int16Screen(Setup& s)
      : kernel(s.kernel),
        rows(round_up(s.shape.rows, kernel.parameter("tile"))),
        padded(round_up(s.shape.centers, kernel.parameter("panel"))),
        slack(int16_slack_of(s.shape)),
        margin(margin_of(s)),
        contract{float_vectors(s, rows), float_vectors(s, s.shape.centers), margin, slack},
        columns(s.matrix(int16, 2 * rows, ceil_div(s.shape.cols, 2))),
        row_steps(float32, {rows}),
        centers(int16_matrix(quantize_int16(contract.centers), 2 * columns.extent(1), padded)),
        norms(center_norms(contract, padded)),
        center_steps(float32, {padded}),
        next_rows(int32, {columns.extent(1), s.stored_rows()}),
        next_index(s.row_list()),
        // A 16-bit multiplication takes the room of two 8-bit ones.
        work{Unit::int8_operations, 4 * rows * s.shape.cols * s.shape.centers} {
    const Quantized of_rows = quantize_int16(contract.rows), of_centers = quantize_int16(contract.centers);
    const Tensor by_row = int16_matrix(of_rows, centers.extent(0), rows);
    columns.fill([&](int64_t i, int64_t pair) { return by_row(2 * pair + i % 2, i / 2); });
    row_steps.fill([&](int64_t row) { return of_rows.steps[row]; });
    center_steps.fill([&](int64_t center) { return center < s.shape.centers ? -2 * of_centers.steps[center] : 0; });
    for (int64_t center = 0; center < s.shape.centers; ++center)
      largest_norm = std::max(largest_norm, norms.at<float>(center));
    contract.least_length = kLeastInt16Length;
    contract.largest_center = largest_norm / (1 - slack);
    contract.key_rounding = static_cast<double>(std::bit_ceil(static_cast<uint64_t>(padded))) * 0x1p-23;
  }

  void operator()(const Tensor& lower) const {
    kernel(columns, row_steps, centers, norms, center_steps, largest_norm, slack, margin, next_rows, next_index, lower);
  }
  void operator()(const Tensor& position, const Tensor& upper, const Tensor& lower, const Tensor& second) const {
    kernel(columns, row_steps, centers, norms, center_steps, largest_norm, slack, margin, next_rows, next_index,
           position, upper, lower, second);
  }
};

/// The rows are those of the 8-bit screen, and each has one center. Its bounds have to hold, and to follow their
/// formula.
Case pair_bounds_case(Setup& s) {
  const int64_t count = s.shape.rows, cols = s.shape.cols, padded = round_up(cols, 4);
  const float slack = int16_slack_of(s.shape), margin = margin_of(s);
  const Matrix<double> rows = float_vectors(s, s.stored_rows()), centers = float_vectors(s, s.shape.centers);
  const Tensor zero = Tensor(int16, {padded}).fill([&] { return s.irregular ? s.below(256) : 128; });
  const Quantized bytes = quantize(rows, {&zero.at<int16_t>(), &zero.at<int16_t>(cols)}, 0),
                  fine = quantize_int16(centers);
  const Tensor stored = s.matrix(uint8, padded, rows.rows).fill([&](int64_t col, int64_t row) {
    return col < cols ? bytes.integers(row, col) + zero(col) : 255;
  });
  const auto floats = [](const std::vector<double>& values) {
    return Tensor(float32, {std::ssize(values)}).fill([&](int64_t i) { return values[i]; });
  };
  const Tensor norms = Tensor(float32, {rows.rows}).fill([&](int64_t row) { return squared_length(rows, row); });
  const Tensor steps = floats(bytes.steps), residuals = floats(bytes.residuals), center_steps = floats(fine.steps);
  const Tensor integers = int16_matrix(fine, padded, centers.rows), index = s.row_list(), labels = s.labels();
  const Tensor lower(float32, {count}), upper(float32, {count});
  const auto compare = [=](Tally& tally) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t row = index.at<int32_t>(i), label = labels.at<int32_t>(i);
      double square = 0, dot = 0;
      for (int64_t col = 0; col < cols; ++col) {
        square += (rows(row, col) - centers(label, col)) * (rows(row, col) - centers(label, col));
        dot += bytes.integers(row, col) * fine.integers(label, col);
      }
      const double both = norms(row) + squared_length(centers, label),
                   middle = both - 2 * dot * steps(row) * center_steps(label);
      const double error = both * slack + 66000 * center_steps(label) * residuals(row),
                   room = (both + error) * 0x1p-18 + 0x1p-96;
      const auto root = [](double value) { return std::sqrt(std::max(value, 0.0)); };
      const double needed = margin - 2 * kLeastInt16Length, allowed = margin * (1 + 0x1p-18);
      tally.within(lower(i), root(middle - error - room) * (1 - 0x1p-18) - allowed,
                   std::min(root(square), root(middle - error + room)) - needed, "lower", i);
      tally.within(upper(i), std::max(root(square), root(middle + error - room)) + needed,
                   root(middle + error + room) * (1 + 0x1p-18) + allowed, "upper", i);
    }
  };
  const Call call = s.call(stored, index, norms, steps, residuals, zero, integers, center_steps, labels, slack, margin)
                        .into(lower, upper);
  return {call, {Unit::bytes, 3 * count * cols}, compare};
}

template <class Screen>
Case nearest_case(Setup& s) {
  const auto screen = std::make_shared<const Screen>(s);
  const int64_t rows = screen->rows;
  const Tensor position(int32, {rows}), upper(float32, {rows}), lower(float32, {rows}), second(float32, {rows});
  const auto compare = [=](Tally& tally) { screen->contract.compare_nearest(tally, position, upper, lower, second); };
  return {[=] { (*screen)(position, upper, lower, second); }, {position, upper, lower, second}, screen->work, compare};
}

template <class Screen>
Case narrow_bounds_case(Setup& s) {
  const auto screen = std::make_shared<const Screen>(s);
  const Tensor lower = s.matrix(float32, screen->rows, screen->padded);
  const auto compare = [=](Tally& tally) { screen->contract.compare_lower_bounds(tally, screen->padded, lower); };
  return {[=] { (*screen)(lower); }, {lower}, screen->work, compare};
}

Case wide_bounds_case(Setup& s) {
  const auto screen = std::make_shared<const WideScreen>(s);
  const int64_t panel = screen->panel;
  const Tensor lower(float32, {panel, screen->padded / panel, screen->rows});
  const auto bound = [=](int64_t row, int64_t center) { return lower(center % panel, center / panel, row); };
  const auto compare = [=](Tally& tally) { screen->contract.compare_lower_bounds(tally, screen->padded, bound); };
  return {[=] { (*screen)(lower); }, {lower}, screen->work, compare};
}

/// A score is judged by the lower bound that it stands for, and the two minima by the scores.
Case scores_case(Setup& s) {
  const auto screen = std::make_shared<const WideScreen>(s);
  const int64_t panel = screen->panel, panels = screen->padded / panel;
  const int64_t rows = round_up(screen->rows, s.kernel.parameter("tile"));
  const Tensor scores(float32, {panel, panels, rows}), minima(float32, {panel, rows}), lowest(float32, {rows});
  const auto bound = [=](int64_t row, int64_t center) {
    const double norm = screen->row_norms(screen->index.at<int32_t>(row));
    const double square = scores(center % panel, center / panel, row) + norm * (1 - screen->slack);
    return std::sqrt(std::max(square, 0.0)) * (1 - 0x1p-20) - screen->margin;
  };
  const auto compare = [=](Tally& tally) {
    screen->contract.compare_lower_bounds(tally, screen->padded, bound);
    for (int64_t row = 0; row < rows; ++row) {
      double of_row = HUGE_VAL;
      for (int64_t lane = 0; lane < panel; ++lane) {
        double of_lane = HUGE_VAL;
        for (int64_t i = 0; i < panels; ++i) {
          of_lane = std::min(of_lane, scores(lane, i, row));
          // The last row fills up the last tile.
          if (row >= screen->rows) tally.same_bits(scores(lane, i, row), scores(lane, i, row - 1), "scores", lane, row);
        }
        tally.same_bits(minima(lane, row), of_lane, "minima", lane, row);
        of_row = std::min(of_row, of_lane);
      }
      tally.same_bits(lowest(row), of_row, "lowest", row);
    }
  };
  return {[=] { (*screen)(scores, minima, lowest); }, {scores, minima, lowest}, screen->work, compare};
}

}  // namespace

Recipe recipes::nearest_narrow() { return {nearest_case<NarrowScreen>, {{{512, 8, 64}}, {{1344, 3, 64}}}}; }
Recipe recipes::lower_bounds_narrow() { return {narrow_bounds_case<NarrowScreen>, {{{128, 8, 64}}}}; }
Recipe recipes::nearest_int16() {
  return {nearest_case<Int16Screen>, {{{2048, 8, 64}, "narrow"}, {{2048, 13, 8}, "narrow"}, {{32, 128, 20}, "wide"}}};
}
Recipe recipes::lower_bounds_int16() {
  return {narrow_bounds_case<Int16Screen>, {{{64, 8, 64}, "narrow"}, {{32, 128, 20}, "wide"}}};
}
Recipe recipes::pair_bounds() { return {pair_bounds_case, {{{768, 128, 1024}}, {{512, 768, 512}}}}; }

Recipe recipes::nearest_wide() {
  return {nearest_case<WideScreen>,
          {{{384, 128, 1024}, "plain"}, {{192, 784, 256}, "plain"}, {{192, 768, 1024}, "plain"}, {{384, 128, 16}}}};
}

Recipe recipes::lower_bounds_wide() { return {wide_bounds_case, {{{96, 128, 256}, "plain"}, {{96, 784, 16}}}}; }

Recipe recipes::scores_wide() { return {scores_case, {{{96, 128, 256}}, {{96, 784, 256}}, {{8, 128, 3072}}}}; }

}  // namespace nearkit::check
