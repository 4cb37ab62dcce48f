#include "data/checks.h"

#include <bit>
#include <vector>

#include "data/convert.h"
#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

std::string place(std::string_view name, const MatrixView& view, int64_t row, int64_t col) {
  return view.cols() == 1 && name != "data" ? text(name, ": row ", row) : text(name, ": row ", row, ", column ", col);
}

template <class F>
Range range_of_tiles(Context& context, const Rows& rows, const F& range_of_tile) {
  struct State {
    RowScratch scratch;
    Range range;
  };
  PerWorker<State> states(context);
  context.for_blocks(rows.count(), rows.tile_rows(), [&](const Block& block, int worker) {
    states[worker].range.include(range_of_tile(block, states[worker].scratch));
  });
  Range range;
  for (int worker = 0; worker < states.size(); ++worker) range.include(states[worker].range);
  return range;
}

}  // namespace

void check_shape(std::string_view name, const MatrixView& view) {
  if (view.rows() < 1 || view.cols() < 1) {
    throw InvalidInput(
        text(name, ": there are ", view.rows(), " rows and ", view.cols(), " columns; at least one of each is needed"));
  }
  if (view.cols() > 1 << 28) throw InvalidInput(text(name, ": ", view.cols(), " columns are more than 2^28"));
  if (view.data() == nullptr) throw InvalidInput(text(name, ": the pointer is null"));
  if (view.type() < ElementType::int8 || view.type() > ElementType::float64) {
    throw InvalidInput(text(name, ": ", static_cast<int>(view.type()), " is not an element type"));
  }
}

void check_size(std::string_view name, const VectorView& values, int64_t rows) {
  if (values.size() != rows)
    throw InvalidInput(text(name, ": there are ", values.size(), " values for ", rows, " rows"));
  check_shape(name, values.column());
}

void check_integers(std::string_view name, const MatrixView& view, int64_t begin, int64_t count) {
  if (view.type() != ElementType::int64 && view.type() != ElementType::uint64) return;
  for (int64_t row = begin; row < begin + count; ++row) {
    for (int64_t col = 0; col < view.cols(); ++col) {
      const auto bits = element_at<uint64_t>(view, row, col);
      const bool negative = view.type() == ElementType::int64 && bits >> 63 != 0;
      const uint64_t magnitude = negative ? -bits : bits;
      if (magnitude >> 53 != 0 && magnitude >> std::countr_zero(magnitude) >> 53 != 0) {
        throw InvalidInput(text(place(name, view, row, col), " is ", negative ? "-" : "", magnitude,
                                ", which float64 cannot hold exactly"));
      }
    }
  }
}

void check_magnitudes(std::string_view name, const MatrixView& view, int64_t begin, int64_t count, double limit) {
  std::vector<double> values(view.cols());
  for (int64_t row = begin; row < begin + count; ++row) {
    convert_rows(view, row, 1, ElementType::float64, values.data());
    for (int64_t col = 0; col < view.cols(); ++col) {
      const double value = values[col];
      if (std::abs(value) <= limit) continue;
      const std::string cause = std::isnan(value)   ? "NaN"
                                : std::isinf(value) ? "infinite"
                                                    : text(value, ", so large that squares would overflow float64");
      throw InvalidInput(text(place(name, view, row, col), " is ", cause));
    }
  }
}

double square_limit(int64_t cols) {
  return std::sqrt(std::numeric_limits<double>::max() / (16 * static_cast<double>(cols)));
}

Range check_values(Context& context, std::string_view name, const Rows& rows, double limit) {
  const MatrixView& view = rows.view();
  if (is_integer(view.type()) && element_size(view.type()) <= 2) {
    return {std::ldexp(1.0, 8 * static_cast<int>(element_size(view.type()))) - 1, 0};
  }
  return range_of_tiles(context, rows, [&](const Block& block, RowScratch& scratch) {
    const Range range = range_of(context.target(), rows.read(block.begin, block.size, scratch));
    if (range.largest >= 0x1p53) check_integers(name, view, block.begin, block.size);
    if (range.largest > limit) check_magnitudes(name, view, block.begin, block.size, limit);
    return range;
  });
}

Range check_directions(Context& context, std::string_view name, const Rows& unit_rows) {
  return range_of_tiles(context, unit_rows, [&](const Block& block, RowScratch& scratch) {
    const Array unit = unit_rows.read(block.begin, block.size, scratch);
    for (int i = 0; i < block.size; ++i) {
      if (scratch.lengths[i] >= kLeastLength) continue;
      throw InvalidInput(
          text(name, ": row ", block.begin + i, " is zero, or too near zero, to have a cosine distance"));
    }
    return range_of(context.target(), unit);
  });
}

}  // namespace nearkit::detail
