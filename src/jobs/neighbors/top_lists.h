// Each query's k nearest rows among those that have their float64 distance. The order in which they come, and the
// threads that bring them, change nothing.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "data/distances.h"
#include "data/top_k.h"
#include "jobs/neighbors/base.h"
#include "nearkit/nearest.h"

namespace nearkit::detail {

class TopLists {
 public:
  struct Neighbor {
    double key;  // The distance, or minus the product.
    int64_t index;

    bool operator<(const Neighbor& other) const { return key < other.key || (key == other.key && index < other.index); }
  };

  struct Scratch {
    RowScratch rows;
    Storage<double> query, distances;
    TopK<Neighbor> found;
  };

  /// The lists, and the Scratch of a thread: a query, and room for twice k neighbours with a list of k.
  static int64_t bytes(int64_t queries, int64_t k) { return queries * k * kBytes<Neighbor>; }
  static int64_t scratch_bytes(int64_t cols, int64_t k) {
    return cols * kBytes<double> + k * kBytes<Neighbor, Neighbor, int32_t>;
  }

  /// The base and the queries must outlive this. The memory of `room` is used again.
  TopLists(Context& context, const Base& base, const Dataset& queries, int64_t k, NearestResult room = {});

  [[nodiscard]] const Base& base() const { return base_; }
  [[nodiscard]] const Dataset& queries() const { return queries_; }
  [[nodiscard]] int64_t k() const { return result_.indices.cols; }

  /// Offers the rows begin + positions[i] to a query. No row may be offered to it twice.
  void confirm(int64_t query, int64_t begin, Indices positions, Scratch& scratch);

  /// The key of the k-th so far, for the one thread that has the query.
  [[nodiscard]] double last_key(int64_t query) const { return result_.distances(query, k() - 1); }

  /// Progress is the share of all pairs that have been screened or confirmed.
  void count_pairs(int64_t pairs) { pairs_done_ += pairs; }
  void report(Context& context) const;

  NearestResult take();

  // For a caller that merges the lists of several bases. Until finish(), a result's distances are keys.
  static NearestResult empty_lists(Context& context, int64_t queries, int64_t k, NearestResult room = {});
  NearestResult take_keys() { return std::move(result_); }
  static void insert(NearestResult& lists, int64_t query, std::span<const Neighbor> found);  // Sorted.
  static NearestResult finish(NearestResult lists, Metric metric);

 private:
  const Base& base_;
  const Dataset& queries_;
  Distances distances_;
  NearestResult result_;
  std::array<std::mutex, 64> locks_;
  std::atomic<int64_t> pairs_done_ = 0;
};

}  // namespace nearkit::detail
