// The marks of one chunk's pairs, and the list that they make. The list may be longer than its arrays, which then hold
// a window of it.
#pragma once

#include "data/parts/chunks.h"

namespace nearkit::detail {

/// Entries of the list from `first` on. Any past its end have the row -1.
struct Pairs {
  int64_t first;
  Array rows, centers;

  /// What the later steps find: bounds in the frame, and float64 distances.
  Array lower, upper, distances;
};

struct ListShape {
  /// The room for each row of a chunk. A fit's first iterations mark about this many pairs, and later ones under one.
  int64_t row_pairs = 8;
  /// A row's panels are counted and listed in stretches of up to this many.
  int64_t span = INT32_MAX;
  /// What the job keeps for each pair of a window, besides.
  int64_t more_pair_bytes = 0;
};

class PairList {
 public:
  PairList(const Chunks& chunks, int64_t most_centers, const ListShape& shape = {});

  static Footprint footprint(int64_t most_centers, const ListShape& shape = {});

  /// The most entries in a window. It has room for all the pairs of any two rows.
  [[nodiscard]] int64_t capacity() const { return rows_.size(); }

  /// Where a kernel marks the chunk's pairs with so many centers of each problem, as (row, panel).
  Array begin(const Block& chunk, int64_t centers, int32_t problems = 1);

  /// Takes the stretches that have `least` marks or more.
  void count(int least) const;
  /// Where each stretch's entries end, and how many there are in all: on the device, and brought from there.
  [[nodiscard]] Array ends() const { return ends_.first(stretches_); }
  [[nodiscard]] Array total() const { return ends_.part(stretches_ - 1, 1); }
  [[nodiscard]] int64_t download_total() const { return ends_.download<int64_t>(1, stretches_ - 1)[0]; }

  /// Lists a window. Its arrays last until the next call.
  [[nodiscard]] Pairs window(int64_t first, int64_t size) const;

 private:
  [[nodiscard]] int32_t span() const { return static_cast<int32_t>(std::min(most_span_, marked_.rows())); }

  const Chunks& chunks_;
  int64_t most_span_, stretches_ = 0;
  int32_t problems_ = 1, centers_each_ = 0;
  DeviceArray marks_, ends_, rows_, centers_, lower_, upper_, distances_;
  Array marked_;
};

}  // namespace nearkit::detail
