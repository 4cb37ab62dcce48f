// The numbers that decide how queries are tiled. None of them changes a result.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/context.h"
#include "runtime/storage.h"
#include "tree/candidates.h"

namespace nearkit::detail {

struct Tiling {
  /// The kernel's keys have no more bits for a position.
  static constexpr int kLongestList = 1024;

  int block_queries = 4096;    // What one thread takes at a time.
  int gather_queries = 2048;   // No larger box asks the tree for a list.
  int gather_points = 2048;    // No longer list is taken from it.
  int batch_rows = 256;        // The kernels run when so many queries wait. No tile has more.
  int single_rows = 256;       // The same for queries that are searched one by one.
  int batch_points = 1 << 13;  // They also run when the lists have so many points.

  /// In cycles: a query against a candidate in the kernel, a candidate in narrowing a list, and a list by itself.
  double pair_cycles = 2.5, narrow_cycles = 18, list_cycles = 600;

  Tiling(const Context& context, int64_t queries, int k, int slots) {
    // A block of many neighbours would hold off cancellation, and leave threads idle.
    block_queries = std::clamp(block_queries * 256 / k, kGroupRows, block_queries);
    const int most = context.on_gpu() && context.memory_limit() == 0 ? 1 << 14 : 256;
    const auto rows = static_cast<int>(round_up(std::min<int64_t>(most, queries), kGroupRows));
    single_rows = static_cast<int>(round_up(std::clamp(rows * 64 / k, 1, rows), kGroupRows));
    batch_rows = std::max(single_rows, 64);
    batch_points = rows * 32;
    const std::string_view name = context.target().name();
    if (!context.on_gpu()) pair_cycles *= name == "baseline" ? 3.5 : name == "avx2" ? 1.7 : 1;
    pair_cycles *= static_cast<double>(ceil_div(std::min(k, kLongestList), slots));
  }

  /// Halving a tile takes about 0.4 of the surplus off its list, and makes two lists.
  [[nodiscard]] bool worth_halving(int64_t queries, int points, int k) const {
    return 0.4 * static_cast<double>(queries) * (points - k) * pair_cycles > 2 * (narrow_cycles * points + list_cycles);
  }

  /// The bits that a position in a list takes from the kernel's keys, and the binary orders of distance that remain.
  static int position_bits(int64_t points) {
    return static_cast<int>(std::bit_width(static_cast<uint64_t>(points - 1)));
  }
  static int window_orders(int64_t points) { return (2048 >> position_bits(points)) - 1; }

  /// Whether many neighbours would lie below the window, and so be left to the host, though a shorter list can be had.
  static bool is_too_coarse(const Candidates& list, int k) {
    return list.count > std::max(128, 4 * k) && list.typical < std::ldexp(list.farthest, 3 - window_orders(list.count));
  }

  /// With a longer list, searching the tree for each query costs less.
  [[nodiscard]] int most_points(int64_t queries, int k) const {
    return static_cast<int>(std::min<int64_t>(gather_points, (queries + 2) * (int64_t{k} + 4)));
  }
};

}  // namespace nearkit::detail
