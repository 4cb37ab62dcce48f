// One thread's waiting queries. When there are enough, it finds their neighbours and hands them on.
#pragma once

#include "runtime/kernel.h"
#include "tree/candidates.h"
#include "tree/tiling.h"

namespace nearkit::detail {

/// What all the threads of one search share.
template <int D>
struct TreeJob {
  const KdTree<D>& tree;
  Reach reach;
  Kernel kernel;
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
  Neighbors room_for(const Queries& queries, int slots);
  void flush_tiles();
  void repair(const Neighbors& near, int64_t row, double floor);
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
  [[nodiscard]] Box<D> box() const { return Box<D>::around(records); }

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
