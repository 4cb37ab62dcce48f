// Refuses bad input, with a message of the form "<argument>: <place> <cause>".
#pragma once

#include <limits>
#include <string_view>
#include <utility>

#include "data/range.h"
#include "data/rows.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// A view with a stride of 0, or a source, can claim any size. Up to this, counts of bytes stay far from overflow.
constexpr int64_t kMostValues = int64_t{1} << 48;

/// A single column of weights, values or the like is a vector, whose places have no column.
Place cell_of(std::string_view name, const MatrixView& view, int64_t row, int64_t col);

/// Throws unless the view has rows, columns, at most kMostValues, a known type and a pointer.
void check_shape(std::string_view name, const MatrixView& view);

/// Throws if a job that reads or writes only the host's memory is given the GPU's.
void check_host_memory(const Context& context, std::string_view name, const void* pointer);

/// Throws for a result of `what` that is larger than any memory. Call it before counting its bytes.
void check_result_size(std::string_view what, int64_t rows, int64_t cols);

/// Throws unless there is one value for each row of the data.
void check_size(std::string_view name, const VectorView& values, int64_t rows);

/// Throws for a 64-bit integer in these rows that float64 cannot hold.
void check_integers(std::string_view name, const MatrixView& view, int64_t begin, int64_t count);

/// Throws for the first value in these rows that is NaN, infinite or above `limit` in magnitude.
void check_magnitudes(std::string_view name, const MatrixView& view, int64_t begin, int64_t count, double limit);

/// The largest magnitude for which a squared distance over this many columns is sure to be finite.
double square_limit(int64_t cols);

/// The range that stands for all values of a small integer type, which then need not be read.
std::optional<Range> range_of_type(ElementType type);

/// Joins the ranges that range_of_block(block, scratch) finds on all the threads.
Range range_of_blocks(Context& context, int64_t rows, int block_rows, const auto& range_of_block) {
  PerWorker<std::pair<RowScratch, Range>> workers(context);
  context.for_blocks(rows, block_rows, [&](const Block& block, int worker) {
    auto& [scratch, range] = workers[worker];
    range.include(range_of_block(block, scratch));
  });
  Range all;
  for (int worker = 0; worker < workers.size(); ++worker) all.include(workers[worker].second);
  return all;
}

/// The range of the rows. `seen` is shown that of each tile that has to be read for it.
Range measure_values(Context& context, const Rows& rows,
                     const std::function<void(const Block&, const Range&)>& seen = {});

/// Makes both checks on all the rows, and returns their range.
Range check_values(Context& context, std::string_view name, const Rows& rows,
                   double limit = std::numeric_limits<double>::max());

[[noreturn]] void refuse_direction(std::string_view name, int64_t row);

/// Throws for a row that has no direction. Takes Rows::unit, and returns the range of the unit rows.
Range check_directions(Context& context, std::string_view name, const Rows& unit_rows);

}  // namespace nearkit::detail
