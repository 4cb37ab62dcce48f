#include "data/checks.h"

#include <bit>

#include "data/convert.h"
#include "runtime/fault.h"

namespace nearkit::detail {

Place cell_of(std::string_view name, const MatrixView& view, int64_t row, int64_t col) {
  return view.cols() == 1 && name != "data" ? Place(name, row) : Place(name, row, col);
}

void check_shape(std::string_view name, const MatrixView& view) {
  if (view.rows() < 1 || view.cols() < 1) {
    refuse(name, "there are ", view.rows(), " rows and ", view.cols(), " columns; at least one of each is needed");
  }
  if (view.cols() > 1 << 28) refuse(name, view.cols(), " columns are more than 2^28");
  if (view.rows() > kMostValues / view.cols()) {
    refuse(name, view.rows(), " rows of ", view.cols(), " columns are more than 2^48 values");
  }
  if (view.data() == nullptr) refuse(name, "the pointer is null");
  if (view.type() < ElementType::int8 || view.type() > ElementType::float64) {
    refuse(name, static_cast<int>(view.type()), " is not an element type");
  }
}

void check_host_memory(const Context& context, std::string_view name, const void* pointer) {
  if (context.on_device(pointer)) refuse(name, "it is in the GPU's memory, and this job takes only the host's");
}

void check_result_size(std::string_view what, int64_t rows, int64_t cols) {
  if (cols < 1 || rows <= (int64_t{1} << 44) / cols) return;
  throw InvalidInput(text("a matrix of ", rows, " by ", cols, " ", what, " cannot be held in memory"));
}

void check_size(std::string_view name, const VectorView& values, int64_t rows) {
  if (values.size() != rows) refuse(name, "there are ", values.size(), " values for ", rows, " rows");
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
        refuse(cell_of(name, view, row, col), "is ", negative ? "-" : "", magnitude,
               ", which float64 cannot hold exactly");
      }
    }
  }
}

void check_magnitudes(std::string_view name, const MatrixView& view, int64_t begin, int64_t count, double limit) {
  Vector<double> values(view.cols());
  for (int64_t row = begin; row < begin + count; ++row) {
    convert_rows(view, row, 1, ElementType::float64, values.data());
    for (int64_t col = 0; col < view.cols(); ++col) {
      const double value = values[col];
      if (std::abs(value) <= limit) continue;
      const std::string cause = std::isnan(value)   ? "NaN"
                                : std::isinf(value) ? "infinite"
                                                    : text(value, ", so large that squares would overflow float64");
      refuse(cell_of(name, view, row, col), "is ", cause);
    }
  }
}

double square_limit(int64_t cols) {
  return std::sqrt(std::numeric_limits<double>::max() / (16 * static_cast<double>(cols)));
}

std::optional<Range> range_of_type(ElementType type) {
  if (!is_integer(type) || element_size(type) > 2) return std::nullopt;
  return Range{std::ldexp(1.0, 8 * static_cast<int>(element_size(type))) - 1, 0};
}

Range measure_values(Context& context, const Rows& rows, const std::function<void(const Block&, const Range&)>& seen) {
  const ElementType type = rows.view().type();
  if (const std::optional<Range> range = range_of_type(type)) return *range;
  // The order of the values does not matter, so column-major ones are read as they lie.
  const MatrixView& view = rows.view();
  const auto transposed = [&](const Block& block) {
    return Rows({row_range(view, block.begin, block.size).data(), type, view.cols(), block.size,
                 view.col_stride_bytes(), view.row_stride_bytes()},
                rows.type());
  };
  const bool column_major = rows.column_major() && transposed({.size = 2}).in_place();
  const int block_rows = column_major ? kMaxBlockRows : rows.tile_rows();
  return range_of_blocks(context, rows.count(), block_rows, [&](const Block& block, RowScratch& scratch) {
    const Array values =
        column_major ? transposed(block).read(0, view.cols(), scratch) : rows.read(block.begin, block.size, scratch);
    const Range range = range_of(context.target(), values);
    if (seen) seen(block, range);
    return range;
  });
}

Range check_values(Context& context, std::string_view name, const Rows& rows, double limit) {
  const MatrixView& view = rows.view();
  const auto check = [&](const Block& block, const Range& range) {
    if (range.largest >= 0x1p53) check_integers(name, view, block.begin, block.size);
    if (range.largest > limit) check_magnitudes(name, view, block.begin, block.size, limit);
  };
  return measure_values(context, rows, std::ref(check));
}

void refuse_direction(std::string_view name, int64_t row) {
  refuse({name, row}, "is zero, or too near zero, to have a cosine distance",
         name == "base" ? "; the mask allowed can leave it out, in a search with queries and no index" : "");
}

Range check_directions(Context& context, std::string_view name, const Rows& unit_rows) {
  const auto check = [&](const Block& block, RowScratch& scratch) {
    const Array unit = unit_rows.read(block.begin, block.size, scratch);
    for (int i = 0; i < block.size; ++i) {
      if (scratch.lengths[i] < kLeastLength) refuse_direction(name, block.begin + i);
    }
    return range_of(context.target(), unit);
  };
  return range_of_blocks(context, unit_rows.count(), unit_rows.tile_rows(), check);
}

}  // namespace nearkit::detail
