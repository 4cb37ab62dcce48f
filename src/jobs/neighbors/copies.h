// A row with k earlier copies loses every tie to them, so a search for the k nearest can leave it out.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"

namespace nearkit::detail {

/// Its table has a fixed size, so it may forget some rows.
class Copies {
 public:
  static constexpr int64_t kTableBytes = 1 << 20;

  Copies(const SearchInput& input, int64_t k);

  /// Takes allowed rows in rising order.
  bool is_surplus(int64_t row);

 private:
  struct Entry {
    uint64_t hash;
    int64_t row, count;
  };

  const Rows& rows_;
  int64_t wanted_;
  std::vector<Entry> entries_;
  RowScratch scratch_, other_;
};

/// The same search with a mask that leaves out such rows, where a sample has enough of them to repay finding them.
SearchInput without_surplus_copies(Context& context, SearchInput input, int64_t k, const Methods& methods);

}  // namespace nearkit::detail
