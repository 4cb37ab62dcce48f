// Each query's k nearest rows among those that have their float64 distance. The order in which they come, and the
// threads that bring them, change nothing.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

#include "data/distances.h"
#include "nearkit/nearest.h"
#include "neighbors/base.h"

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
    std::vector<Neighbor> found;
  };

  /// The base and the queries must outlive this.
  TopLists(Target host, const Base& base, const Dataset& queries, int64_t k);

  [[nodiscard]] const Base& base() const { return base_; }
  [[nodiscard]] const Dataset& queries() const { return queries_; }
  [[nodiscard]] int64_t k() const { return result_.indices.cols; }

  /// Offers the rows begin + positions[i] to a query. No row may be offered to it twice.
  void confirm(int64_t query, int64_t begin, Picks positions, Scratch& scratch);

  /// Progress is the share of all pairs that have been screened or confirmed.
  void count_pairs(int64_t pairs) { pairs_done_ += pairs; }
  void report(Context& context) const;

  NearestResult take();

  // For a caller that merges the lists of several bases. Until finish(), a result's distances are keys.
  static NearestResult empty_lists(int64_t queries, int64_t k);
  NearestResult take_keys() { return std::move(result_); }
  static void insert(NearestResult& lists, int64_t query, std::span<const Neighbor> found);  // Sorted.
  static NearestResult finish(NearestResult lists, Metric metric);

 private:
  void merge(int64_t query, std::vector<Neighbor>& found);

  const Base& base_;
  const Dataset& queries_;
  Distances distances_;
  NearestResult result_;
  std::array<std::mutex, 64> locks_;
  std::atomic<int64_t> pairs_done_ = 0;
};

}  // namespace nearkit::detail
