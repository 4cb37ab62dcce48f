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
  Batch(const TreeJob<D>& job, int worker)
      : job_(job),
        worker_(worker),
        panel_(job.kernel.parameter("panel")),
        kernel_slots_(job.kernel.parameter("slots")),
        listed_stride_(job.tiling.batch_points + kLongestList) {}

  /// What a batch may come to hold.
  static int64_t bytes(const TreeJob<D>& job, int64_t queries) {
    const Tiling& tiling = job.tiling;
    const int64_t k = job.neighborhood.k, point_bytes = D * kBytes<double> + kBytes<int32_t>;
    constexpr int64_t kQueryBytes = 64, kNeighborBytes = kBytes<TreeNeighbor, TreeNeighbor>,
                      kSlotBytes = kBytes<double, int32_t>;
    const int64_t singles = (tiling.single_rows + 3 * kGroupRows) * (kNeighborBytes * k + kQueryBytes);
    if (queries < kGroupRows) return singles;
    const int64_t tiles =
        2 * tiling.batch_rows * (kSlotBytes * (std::min<int64_t>(k, kLongestList) + kMostSlots) + kQueryBytes);
    return singles + tiles + (tiling.batch_points + 4 * tiling.gather_points) * point_bytes;
  }

  /// Queries that share a list. The region has size() and for_each(f(at, query)).
  template <class Region>
  void add_tile(const Region& region, const CandidateStack<D>& stack, const Candidates& list) {
    const int64_t begin = tiles_.count;
    tiles_.append(region, 2 * job_.tiling.batch_rows);
    add_list(begin, stack, list);
  }

  /// A query that searches the tree by itself.
  void add_single(const Record<D>& query) {
    waiting_.push_back(query);
    if (std::ssize(waiting_) == job_.tiling.single_rows) flush_singles();
  }

  void flush() {
    flush_tiles();
    flush_singles();
  }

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

    void allocate(int64_t most) {
      // An odd number of cache lines, so that the slots of a row fall in different sets.
      stride = round_up(most, 2 * kGroupRows) + kGroupRows;
      at.reserve(D * stride);
      numbers.reserve(stride);
    }

    [[nodiscard]] Point<D> point(int64_t row) const {
      Point<D> point;
      for (int d = 0; d < D; ++d) point[d] = at[d * stride + row];
      return point;
    }
  };

  /// As the kernel reads it. See generators/algorithms/shortest.h.
  struct Group {
    int64_t first, panels, shift, window_low, window_high;
  };

  void add_list(int64_t first_row, const CandidateStack<D>& stack, const Candidates& list) {
    const auto first = std::ssize(points_), count = round_up(std::max(list.count, 1), panel_);
    listed_.reserve(D * listed_stride_);
    for (int d = 0; d < D; ++d) {
      double* out = listed_.data() + d * listed_stride_ + first;
      std::fill_n(out + count - panel_, panel_, HUGE_VAL);
      std::copy_n(stack.coordinates(list, d), list.count, out);
    }
    points_.insert(points_.end(), stack.indices(list), stack.indices(list) + list.count);
    points_.resize(first + count);
    longest_ = std::max(longest_, list.count);

    const int64_t shift = Tiling::position_bits(count);
    const int64_t high = std::bit_cast<int64_t>(list.farthest) + 1,
                  window = int64_t{Tiling::window_orders(count)} << 52;
    groups_.insert(groups_.end(), (tiles_.count - first_row) / kGroupRows,
                   {first, count / panel_, shift, std::max<int64_t>(high - window, 0), high});
    if (tiles_.count >= job_.tiling.batch_rows || std::ssize(points_) >= job_.tiling.batch_points) flush_tiles();
  }

  NeighborTable room_for(const Queries& queries, int slots) {
    return {.rows = queries.count,
            .stride = queries.stride,
            .slots = slots,
            .queries = queries.numbers.data(),
            .at = queries.at.data(),
            .distances = distances_.reserve(slots * queries.stride),
            .positions = positions_.reserve(slots * queries.stride)};
  }

  void flush_tiles() {
    if (tiles_.count == 0) return;
    const int slots = std::clamp(longest_, 1, job_.neighborhood.k);
    NeighborTable near = room_for(tiles_, static_cast<int>(round_up(slots, kernel_slots_)));
    near.slots = slots;
    const int64_t rows = near.rows, stride = near.stride;
    for (int slot = 0; slot < slots; slot += kernel_slots_) {
      const int64_t last = std::max(slot - 1, 0) * stride;
      job_.kernel.with_transfers(
          {.queries = Array::matrix(near.at, D, rows, stride),
           .candidates = Array::matrix(listed_.data(), D, std::ssize(points_), listed_stride_),
           .groups = Array::matrix(&groups_[0].first, std::ssize(groups_), sizeof(Group) / sizeof(int64_t)),
           .most_panels = static_cast<int32_t>(ceil_div(longest_, panel_)),
           .last_distances = std::span(near.distances + last, rows),
           .last_positions = std::span(near.positions + last, rows),
           .resume = int32_t{slot > 0},
           .distances = Array::matrix(near.distances + slot * stride, kernel_slots_, rows, stride),
           .positions = Array::matrix(near.positions + slot * stride, kernel_slots_, rows, stride)});
    }
    for (int64_t row = 0; row < rows; ++row) {
      const auto floor = std::bit_cast<double>(groups_[row / kGroupRows].window_low);
      if (near.distances[row] <= floor) repair(near, row, floor);
    }
    near.points = points_;
    job_.use(near, worker_);
    tiles_.count = longest_ = 0;
    groups_.clear();
    points_.clear();
  }

  /// The neighbours below the kernel's window came first, in the order of their indices and without their distances.
  /// If they fill the row, there may be more of them in the list.
  void repair(const NeighborTable& near, int64_t row, double floor) {
    const Point<D> at = tiles_.point(row);
    neighbors_.clear();
    const auto measure = [&](int64_t position) {
      Point<D> point;
      for (int d = 0; d < D; ++d) point[d] = listed_[d * listed_stride_ + position];
      const double distance = squared_distance(point, at);
      if (distance <= floor) neighbors_.push_back({distance, points_[position], static_cast<int32_t>(position)});
    };
    int below = 0;
    while (below < near.slots && near.distance(row, below) <= floor) ++below;
    if (below < near.slots) {
      for (int slot = 0; slot < below; ++slot) measure(near.positions[slot * near.stride + row]);
    } else {
      const Group& group = groups_[row / kGroupRows];
      for (int64_t i = 0; i < group.panels * panel_; ++i) measure(group.first + i);
    }
    std::sort(neighbors_.begin(), neighbors_.end());
    for (int slot = 0; slot < below; ++slot) {
      near.distances[slot * near.stride + row] = neighbors_[slot].distance;
      near.positions[slot * near.stride + row] = neighbors_[slot].position;
    }
  }

  void flush_singles() {
    if (waiting_.empty()) return;
    singles_.count = 0;
    singles_.append(ListRegion<D>{waiting_}, job_.tiling.single_rows);
    waiting_.clear();

    // Each row's run of neighbours. A row at the same place as the one before shares it.
    std::vector<std::pair<int32_t, int32_t>> runs(singles_.count);
    single_neighbors_.clear();
    int slots = 1;
    for (int64_t row = 0; row < singles_.count; ++row) {
      if (row > 0 && singles_.point(row) == singles_.point(row - 1)) {
        runs[row] = runs[row - 1];
        continue;
      }
      const std::span<const TreeNeighbor> neighbors =
          job_.tree.search(singles_.point(row), job_.neighborhood, nearest_);
      runs[row] = {static_cast<int32_t>(single_neighbors_.size()), static_cast<int32_t>(neighbors.size())};
      single_neighbors_.insert(single_neighbors_.end(), neighbors.begin(), neighbors.end());
      slots = std::max(slots, runs[row].second);
    }

    NeighborTable near = room_for(singles_, slots);
    for (int slot = 0; slot < slots; ++slot) {
      for (int64_t row = 0; row < near.rows; ++row) {
        const auto [begin, count] = runs[row];
        near.distances[slot * near.stride + row] = slot < count ? single_neighbors_[begin + slot].distance : kAbsent;
        near.positions[slot * near.stride + row] = slot < count ? begin + slot : 0;
      }
    }
    single_points_.assign(single_neighbors_.size() + 1, 0);
    for (size_t i = 0; i < single_neighbors_.size(); ++i) single_points_[i] = single_neighbors_[i].index;
    near.points = single_points_;
    job_.use(near, worker_);
  }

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
  TopK<TreeNeighbor> nearest_;
  std::vector<TreeNeighbor> neighbors_, single_neighbors_;
  std::vector<int32_t> single_points_;

  Storage<double> distances_;
  Storage<int32_t> positions_;
};

}  // namespace nearkit::detail
