// The numbers that change the driver's speed and never its results. generators/targets.cmake gives each target's
// defaults, and a profile can replace them.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace nearkit::detail {

struct Tuning {
  // Searching centers.
  int64_t block_bytes;         // A block's encoded rows stay in the second cache while the groups pass by.
  int64_t byte_block_rows;     // Short 8-bit rows take less room than their lists and bounds, so this caps them.
  int64_t least_block_work;    // A block of fewer multiplications is not worth another thread.
  int64_t transposed_centers;  // Wide rows may go in the lanes up to this many centers.
  int64_t transposed_values;   // A transposed tile stays in the first cache.
  int64_t encoded_values;      // So does a tile that is being encoded, which is read three times.

  // k-means.
  int64_t early_seeds;        // From this seed on, listing the rows that a candidate may win beats marking all.
  int64_t seed_tile_bytes;    // The distances of sorted rows from a candidate stay in the first cache.
  int64_t private_sum_bytes;  // Smaller sums get a copy for each thread. Larger ones are split among them by label.
  int64_t collapse_rows;      // Fewer rows are not searched for repeats.

  // Neighbours.
  int64_t query_block_bytes;  // A block's encoded queries stay in the second cache,
  int64_t query_block_rows;   // and are at most this many.
  int64_t run_bytes;          // The run of panels that they all meet stays there too,
  int64_t run_rows;           // and has this many rows for a full tile of queries, or more for fewer.
  int64_t direct_queries;     // Up to this many queries do not repay packing the base.
  int64_t tasks_per_thread;

  // What the choice of method expects the kernels to take, in thousandths of a cycle. A pair is a row and a center.
  int64_t cost_byte_column, cost_float_column;          // For each column of a pair, with centers in the lanes,
  int64_t cost_wide_pair;                               // and for the pair itself.
  int64_t cost_int16_column, cost_int16_pair;           // The same with rows in the lanes, in 16 bits
  int64_t cost_product_column, cost_difference_column;  // and in float32.
  int64_t cost_narrow_pair;
  int64_t cost_int16_transpose, cost_float_transpose;  // For each value of a wide row that goes into the lanes.
  int64_t cost_exact_column;                           // Of a float64 distance from a float32 row in cache.

  /// For a group of kernels, the alternative to use in place of its default row.
  std::map<std::string, std::string, std::less<>> schedules;

  bool operator==(const Tuning&) const = default;
};

/// What a parameter matters most to. Costs are measured, and the others are searched.
enum class Concern { labels, neighbors, costs };

struct TuningParameter {
  std::string_view name;
  int64_t Tuning::* value;
  int64_t least, most;
  Concern concern;
};

/// A profile can give each kind of call its own parameters.
enum class ShapeKind { narrow_few, narrow_many, wide_few, wide_many, small_batch };
constexpr std::array<std::string_view, 5> kShapeKindNames{"narrow-few", "narrow-many", "wide-few", "wide-many",
                                                          "small-batch"};

/// `rows` are those of the data or the queries, and `centers` those of the centers or the base.
constexpr ShapeKind shape_kind(int64_t rows, int64_t cols, int64_t centers) {
  using enum ShapeKind;
  if (rows <= 256) return small_batch;
  if (cols <= 16) return centers <= 128 ? narrow_few : narrow_many;
  return centers <= 128 ? wide_few : wide_many;
}

std::span<const TuningParameter> tuning_parameters();

/// For a row of table::targets.
const Tuning& default_tuning(int target);

/// False if there is no such parameter, or the value is not a number in its range.
bool set_parameter(Tuning& tuning, std::string_view name, std::string_view value);

}  // namespace nearkit::detail
