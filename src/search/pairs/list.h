// The marks of one chunk's pairs, and the list that they make. The list may be longer than its arrays, which then hold
// a window of it.
#pragma once

#include "data/chunks.h"

namespace nearkit::detail {

/// Entries of the list from `first` on. Any past its end have the row -1.
struct Pairs {
  int64_t first;
  Array rows, centers;

  /// What the later steps find: bounds in the frame, and float64 distances.
  Array lower, upper, distances;
};

class PairList {
 public:
  /// The room for each row of a chunk. A fit's first iterations mark about this many pairs, and later ones under one.
  static constexpr int64_t kRowPairs = 8;

  PairList(const Chunks& chunks, int64_t most_centers);

  static Footprint footprint(int64_t most_centers);

  /// The most entries in a window. It has room for all the pairs of any two rows.
  [[nodiscard]] int64_t capacity() const { return rows_.size(); }

  /// Where a kernel marks the chunk's pairs with so many centers, as (row, panel).
  Array begin(const Block& chunk, int64_t centers);

  /// Takes the rows that have `least` marks or more.
  void count(int least) const;
  /// Where each row's entries end, and how many there are in all: on the device, and brought from there.
  [[nodiscard]] Array ends() const { return ends_.first(marked_.cols()); }
  [[nodiscard]] Array total() const { return ends_.part(marked_.cols() - 1, 1); }
  [[nodiscard]] int64_t download_total() const { return ends_.download<int64_t>(1, marked_.cols() - 1)[0]; }

  /// Lists a window. Its arrays last until the next call.
  [[nodiscard]] Pairs window(int64_t first, int64_t size) const;

 private:
  const Chunks& chunks_;
  DeviceArray marks_, ends_, rows_, centers_, lower_, upper_, distances_;
  Array marked_;
};

}  // namespace nearkit::detail
