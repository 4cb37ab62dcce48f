// Exact sums, weights and counts by label. Integers add in any order, so rows can join and leave a cluster
// without drift, and the sums of any split of the rows merge to the same bits.
#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "data/dataset.h"
#include "sums/limbs.h"

namespace nearkit::detail {

/// What is summed. `times`, unless null, says how often each row counts, and `total_rows` is the sum of that.
struct Summands {
  const Rows& rows;
  const Range& range;
  const Weights& weights;
  const int32_t* times;
  int64_t total_rows;

  /// A weighted term is up to four exact products.
  [[nodiscard]] Limbs limbs() const { return {range, weights.range().finest, total_rows * (weights.given() ? 4 : 1)}; }
  [[nodiscard]] Limbs weight_limbs() const { return {weights.range(), 0, total_rows}; }
  [[nodiscard]] int64_t most_limbs() const { return std::max(limbs().count(), weight_limbs().count()); }
};

inline Summands summands_of(const Dataset& dataset) {
  return {dataset.points, dataset.range, dataset.weights, dataset.times, dataset.total_rows};
}

/// Before the values have been seen, the sums are taken to have this many limbs, which few data exceed.
constexpr int64_t kLikelyLimbs = 4;

class ClusterSums {
 public:
  /// All clusters start empty.
  ClusterSums(Context& context, const Summands& summands, int64_t k);

  /// The bytes that the constructor allocates.
  static int64_t bytes(const Summands& summands, int64_t k);
  static int64_t bytes(int64_t k, int64_t cols, int64_t limbs, int64_t weight_limbs) {
    constexpr int64_t kCounters = 3;  // Two counts and `touched`.
    return k * (limbs * cols + weight_limbs + kCounters) * kBytes<int64_t>;
  }

  /// Moves each row from its cluster in `previous` to that in `labels`, and updates `previous`. A null `previous`
  /// adds every row.
  void update(const int32_t* labels, int32_t* previous);

  /// The same in steps, so that a caller can pass each block while its rows are in cache: begin_update, then
  /// offer for every block of any split or for none, then finish_update. Large sums take no offers, and leave all
  /// the work to finish_update. Where the summands refer to one part of the rows after another, each but the first is
  /// a `further_part`, which keeps the clusters touched.
  void begin_update(const int32_t* labels, int32_t* previous, bool further_part = false);
  void offer(Block block, int index);
  void finish_update();

  /// Becomes the sum of every rank's `own`, which may be this one, after each update of those. Only the clusters
  /// that some rank touched are exchanged.
  void combine(const ClusterSums& own, const SumOverRanks& sum);

  /// Rows without weights that were added up elsewhere, on these limbs.
  struct Change {
    std::vector<int64_t> sums{}, joined{};  // [label][limb][col], and counts of rows.
  };
  /// Adds them as the first update does.
  void apply(const Change& change);

  /// A cluster that was added up elsewhere. Each limb of its sums and of its weight lies `stride` behind the last.
  struct Cluster {
    const int64_t *sums, *weight;
    int64_t stride, count;
    bool touched;
  };
  void set(int64_t label, const Cluster& cluster);
  [[nodiscard]] const Limbs& limbs() const { return limbs_; }

  /// Whether the last update moved a row into or out of the cluster.
  [[nodiscard]] bool touched(int64_t label) const { return total_.touched[label] != 0; }
  [[nodiscard]] std::span<const int64_t> counts() const { return {total_.counts.data(), static_cast<size_t>(k_)}; }

  /// For each listed label, writes its weight, and its sum or its mean as a row of `values`. Sums and their weights are
  /// in the caller's units, and rounded once. Means come with scaled weights, and are 0 without any.
  enum class Read { sums, means };
  void read(Read what, Indices labels, double* weights, double* values, Storage<double>& scratch) const;

 private:
  struct Accumulators {
    Storage<int64_t> sums, weights, counts, unused_counts;  // sums[label][limb][col] and weights[label][limb].
    Storage<uint8_t> touched;
    int64_t cols = 0;  // A thread's own sums of narrow rows have spare columns, so that the kernels need no masks.
  };

  /// A row that joins a cluster, or leaves it.
  struct Move {
    int32_t row;
    uint32_t key;  // Twice the label, plus 1 for leaving.

    [[nodiscard]] int32_t label() const { return static_cast<int32_t>(key >> 1); }
    [[nodiscard]] int32_t sign() const { return 1 - 2 * static_cast<int32_t>(key & 1); }
  };

  /// Consecutive rows, and their moves.
  struct Batch {
    int64_t begin = 0;
    std::span<Move> moves;
    Storage<Move> listed, sorted;
    std::vector<int32_t> starts;
  };

  struct Worker {
    Storage<Move> moves;
    Accumulators own;
    Storage<int32_t> entries;
    Storage<int64_t> unused_counts;
    std::vector<int64_t> long_sums;
    Storage<double> weights;
    RowScratch rows;
  };

  void allocate(Accumulators& accumulators, int64_t cols) const;
  void merge(Accumulators& own, const Block& labels);
  [[nodiscard]] bool plain() const { return !in_.weights.given() && in_.times == nullptr; }
  void add_entries(const Kernel<kernels::Aggregate>& kernel, Array rows, Indices index, Indices labels, Indices times,
                   std::span<const double> weights, Accumulators& into) const;
  void add_rows(int64_t begin, Indices rows, const int32_t* labels, const int32_t* times, Accumulators& into,
                Worker& worker) const;
  const int64_t* sum_apart(const Kernel<kernels::Aggregate>& kernel, const Array& rows, std::span<const double> weight,
                           Worker& worker) const;
  void add_sparse_rows(int64_t begin, Indices rows, const int32_t* labels, const int32_t* times,
                       std::span<const double> weights, Accumulators& into, Worker& worker) const;
  Indices moved_rows(const Block& block, Worker& worker) const;
  std::span<Move> list_moves(const Block& block, int64_t begin, Move* out, Worker& worker) const;
  void add_moves(int64_t begin, std::span<const Move> moves, Accumulators& into, Worker& worker) const;
  int move_run(Block block, Accumulators& into, Worker& worker);
  void add_sorted_moves(int64_t begin, std::span<const Move> moves, Worker& worker);
  void add_columns(const Batch& batch, const Block& columns, Worker& worker);
  void fill(Batch& batch, const Block& rows, bool sorted, Worker& worker);
  void move_in_batches();
  void finish_sums(const Limbs& limbs, const Array& sums, Indices labels, const double* low, double* high) const;

  [[nodiscard]] Array sums_of(const Accumulators& all) const {
    return limbs_.shape({all.sums.data(), {}}, all.cols, k_);
  }
  [[nodiscard]] Array weights_of(const Accumulators& all) const {
    return weight_limbs_.shape({all.weights.data(), {}}, 1, k_);
  }

  Context& context_;
  Summands in_;
  int64_t k_;
  Limbs limbs_, weight_limbs_;
  Kernel<kernels::Aggregate> add_rows_, add_weights_, add_once_, move_rows_, add_bundles_;
  Kernel<kernels::Quotients> quotients_;
  bool private_copies_;
  const int32_t* labels_ = nullptr;
  int32_t* previous_ = nullptr;
  std::atomic<bool> offered_ = false;
  Accumulators total_;
  PerWorker<Worker> workers_;
  PerWorker<Batch> batches_;
};

}  // namespace nearkit::detail
