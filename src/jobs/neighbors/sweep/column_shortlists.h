// For the k nearest of a base against itself, under l2 or cosine. A tile's scores bound the distance of each pair, so
// they serve its columns as well as its rows. These are the shortlists of the columns, which all the threads share.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"
#include "jobs/neighbors/sweep/shortlist.h"

namespace nearkit::detail {

/// In these lists a score is a lower bound on the squared distance in the frame.
class ColumnShortlists {
 public:
  static int64_t row_bytes(int64_t k) { return Shortlist::bytes(k, capacity(k)) + kBytes<float> + kHeapBytes; }

  /// One thread's room for confirming.
  struct Scratch {
    Vector<int32_t> positions;
    NeighborLists::Scratch lists;
  };

  explicit ColumnShortlists(NeighborLists& lists) : lists_(lists) {}

  /// Starts anew, for these rows of the base.
  void reset(RowRange rows);

  /// It may lag behind.
  [[nodiscard]] float limit(int64_t row) const {
    return std::atomic_ref(limits_[row - rows_.begin]).load(std::memory_order_relaxed);
  }

  /// No row with a higher true squared distance is wanted for this one, which may be any row of the base.
  [[nodiscard]] double known(int64_t row) const;

  /// A row of the base, with bounds on its squared distance.
  struct Candidate {
    int32_t row;
    float lower;
    double upper;
  };
  void add(int64_t row, std::span<const Candidate> candidates, Scratch& scratch);

  /// Confirms what is left.
  void finish(Context& context);

 private:
  static constexpr int64_t kHeapBytes = 64;
  static int64_t capacity(int64_t k) { return 3 * k + 32; }

  void confirm(int64_t row, Scratch& scratch);

  NeighborLists& lists_;
  RowRange rows_;
  std::vector<Shortlist> shortlists_;
  Storage<float> limits_;
  mutable std::array<std::mutex, 256> locks_;
};

}  // namespace nearkit::detail
