// One thread's waiting queries. When there are enough, it finds their neighbours and hands them on.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernel_limits.h"
#include "kernels/neighbors.h"
#include "runtime/context.h"
#include "runtime/storage.h"
#include "runtime/tuning.h"
#include "tree/candidates.h"

namespace nearkit::detail {

/// The numbers that decide how queries are tiled. None of them changes a result.
struct Tiling {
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
    // On a CPU, a pair takes as long as so many columns of a float64 distance.
    constexpr double kPairColumns = 12;
    const auto column_cycles = static_cast<double>(context.target().tuning().cost_exact_column) / 1000;
    if (!context.on_gpu()) pair_cycles = kPairColumns * column_cycles;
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

/// What all the threads of one search share.
template <int D>
struct TreeJob {
  const KdTree<D>& tree;
  Neighborhood neighborhood;
  Kernel<kernels::ShortestDistances> kernel;
  Tiling tiling;
  const UseNeighbors& use;
};

template <int D>
class Batch {
 public:
  Batch(const TreeJob<D>& job, int worker);

  /// What a batch may come to hold.
  static int64_t bytes(const TreeJob<D>& job, int64_t queries);

  /// Queries that share a list. The region has size() and for_each(f(at, query)).
  template <class Region>
  void add_tile(const Region& region, const CandidateStack<D>& stack, const Candidates& list) {
    const int64_t begin = tiles_.count;
    tiles_.append(region, 2 * job_.tiling.batch_rows);
    add_list(begin, stack, list);
  }

  /// A query that searches the tree by itself.
  void add_single(const Record<D>& query);

  void flush();

 private:
  /// Queries as the kernel takes them.
  struct Queries {
    int64_t count = 0, stride = 0;
    Storage<double> at;
    Storage<int64_t> numbers;

    /// Repeats the last query to fill its group.
    template <class Region>
    void append(const Region& region, int64_t most) {
      if (stride == 0) allocate(most);
      double* out = at.data() + count;
      int64_t* out_numbers = numbers.data() + count;
      const int64_t step = stride, size = region.size();
      const auto put = [=](int64_t i, const Point<D>& point, int64_t number) {
        for (int d = 0; d < D; ++d) out[d * step + i] = point[d];
        out_numbers[i] = number;
      };
      region.for_each(put);
      for (int64_t i = size; i % kGroupRows != 0; ++i) put(i, point(count + size - 1), out_numbers[size - 1]);
      count += round_up(size, kGroupRows);
    }
    void allocate(int64_t most);
    [[nodiscard]] Point<D> point(int64_t row) const;
  };

  /// As the kernel reads it. See generators/algorithms/shortest.h.
  struct Group {
    int64_t first, panels, shift, window_low, window_high;
  };

  void add_list(int64_t first_row, const CandidateStack<D>& stack, const Candidates& list);
  NeighborTable room_for(const Queries& queries, int slots);
  void flush_tiles();
  void repair(const NeighborTable& near, int64_t row, double floor);
  void flush_singles();

  const TreeJob<D>& job_;
  int worker_, panel_, kernel_slots_;

  Queries tiles_;
  std::vector<Group> groups_;
  int longest_ = 0;
  int64_t listed_stride_;
  Storage<double> listed_;
  std::vector<int32_t> points_;

  std::vector<Record<D>> waiting_;
  Queries singles_;
  TopK<Hit> nearest_;
  std::vector<Hit> hits_, single_hits_;
  std::vector<int32_t> single_points_;

  Storage<double> distances_;
  Storage<int32_t> positions_;
};

/// Queries from a list.
template <int D>
struct ListRegion {
  std::span<Record<D>> records;
  int depth = 0;

  [[nodiscard]] int64_t size() const { return std::ssize(records); }
  [[nodiscard]] Box<D> box() const { return box_around<D>(records); }

  [[nodiscard]] std::array<ListRegion, 2> halves() const {
    size_t front = cut(records, depth);
    if (front == 0) front = records.size() / 2;
    return {{{records.first(front), depth + 1}, {records.subspan(front), depth + 1}}};
  }

  template <class F>
  void for_each(const F& f) const {
    for (int64_t i = 0; i < size(); ++i) f(i, records[i].at, records[i].index);
  }
};

}  // namespace nearkit::detail
