// Where a search keeps the rows that have their float64 distance. The order in which they come, and the threads that
// bring them, change nothing.
#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "data/distances.h"
#include "data/search_goal.h"
#include "data/top_k.h"
#include "jobs/neighbors/base.h"

namespace nearkit::detail {

struct Neighbor {
  double key;  // The distance, or minus the product.
  int64_t index;

  /// Ties are rare, so the only branch is one that the processor foresees.
  bool operator<(const Neighbor& other) const { return key == other.key ? index < other.index : key < other.key; }
};

/// What a key is reported as.
inline double reported(double key, Metric metric) { return metric == Metric::dot ? -key : key; }

/// All that it refers to must outlive the search.
struct SearchInput {
  const Base& base;
  const Dataset& queries;
  Mask mask{base.rows()};
  /// Where the queries are rows of the base, the first of those. Each then leaves itself out.
  std::optional<int64_t> first_own{};

  /// The row that a query leaves out, or -1.
  [[nodiscard]] int64_t own_row(int64_t query) const { return first_own ? *first_own + query : -1; }
  [[nodiscard]] bool admits(int64_t query, int64_t row) const { return mask.allows(row) && row != own_row(query); }
  [[nodiscard]] bool asks_all_rows() const { return first_own && queries.rows() == base.rows(); }
  /// Whether every pair is asked for in both directions.
  [[nodiscard]] bool is_symmetric() const { return asks_all_rows() && mask.is_full(); }
};

class NeighborLists {
 public:
  struct Scratch {
    RowScratch rows;
    Storage<double> query, distances, row;
    TopK<Neighbor> found;
  };

  /// A list of rows to measure may have this many for each of the k neighbours.
  static constexpr int64_t kListedPerNeighbor = 4;

  /// The Scratch of a thread: a query, and room for twice k neighbours with such a list.
  static int64_t scratch_bytes(int64_t cols, int64_t k) {
    return cols * kBytes<double> + k * (kBytes<Neighbor, Neighbor> + kListedPerNeighbor * kBytes<int32_t>);
  }

  NeighborLists(Context& context, SearchInput input, SearchGoal goal)
      : input_(std::move(input)), goal_(goal), distances_(context.target(), base().dataset.raw, base().metric()) {}
  NeighborLists(const NeighborLists&) = delete;
  NeighborLists& operator=(const NeighborLists&) = delete;
  virtual ~NeighborLists() = default;

  [[nodiscard]] const SearchInput& input() const { return input_; }
  [[nodiscard]] const Base& base() const { return input_.base; }
  [[nodiscard]] const Dataset& queries() const { return input_.queries; }
  [[nodiscard]] const Distances& distances() const { return distances_; }
  [[nodiscard]] SearchGoal goal() const { return goal_; }
  [[nodiscard]] bool by_radius() const { return goal_.by_radius(); }
  [[nodiscard]] int64_t k() const { return goal_.k; }

  /// No row with a higher key can join the query's list.
  [[nodiscard]] double last_key(int64_t query) const {
    const std::lock_guard lock(lock_of(query));
    return limit(query);
  }

  /// The same as a distance in a frame, under l2 or cosine.
  [[nodiscard]] float reach(int64_t query, const Frame& frame) const {
    return frame.upper(base().square_factor() * last_key(query));
  }

  /// Gives a query some rows in order. No row may be given to it twice.
  void add(int64_t query, std::span<const Neighbor> found) {
    if (found.empty()) return;
    const std::lock_guard lock(lock_of(query));
    store(query, found);
  }

  /// The same for the one thread that has the query.
  void add_unshared(int64_t query, std::span<const Neighbor> found) { store(query, found); }

  /// Of the rows begin + positions[i], those that can join a query's list, in order. Valid until the next call.
  /// Their distances are computed unless they are `given`.
  std::span<const Neighbor> measure(int64_t query, int64_t begin, Indices positions, Scratch& scratch,
                                    const double* given = nullptr) const;

  void confirm(int64_t query, int64_t begin, Indices positions, Scratch& scratch) {
    add(query, measure(query, begin, positions, scratch));
  }

  /// May take rows off a shortlist whose distances would tell these lists nothing new.
  virtual void drop_settled(int64_t /*query*/, int64_t /*begin*/, Vector<int32_t>& /*positions*/) {}

  /// A shortlist's rows lie anywhere, and the processor's own prefetcher would start on each only once it is being
  /// read. The kernel fetches all but the first few by itself.
  void prefetch(int64_t begin, Indices positions) const {
    for (const int32_t position : positions.first(std::min<size_t>(positions.size(), 8))) {
      base().dataset.raw.prefetch(begin + position, 1);
    }
  }

  /// Progress is the share of all pairs that have been screened or confirmed.
  void count_pairs(int64_t pairs) { pairs_done_ += pairs; }
  void report(Context& context) const;

  /// A task can take seconds, so once one has failed or been cancelled the others end early.
  void stop() { stopped_ = true; }
  [[nodiscard]] bool stopped() const { return stopped_; }

 private:
  // No other thread is at the query's list.
  [[nodiscard]] virtual double limit(int64_t /*query*/) const { return goal_.limit; }
  virtual void store(int64_t query, std::span<const Neighbor> found) = 0;

  [[nodiscard]] std::mutex& lock_of(int64_t query) const { return locks_[query % locks_.size()]; }

  SearchInput input_;
  SearchGoal goal_;
  Distances distances_;
  mutable std::array<std::mutex, 64> locks_;
  std::atomic<int64_t> pairs_done_ = 0;
  std::atomic<bool> stopped_ = false;
};

}  // namespace nearkit::detail
