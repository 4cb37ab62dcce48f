// A rough model of what a search costs, in processor cycles. It only chooses among methods, so it can be wrong by
// half and still do its job.
#pragma once

#include "search/host/screen.h"

namespace nearkit::detail {

struct Costs {
  double row = 0;      // To fetch and prepare a row.
  double pick = 0;     // More, when the row is picked from among others.
  double scan = 0;     // To begin and end a row's scan of a group.
  double pair = 0;     // For each center in that scan.
  double confirm = 0;  // For a float64 distance.
  int64_t panel = 1;   // A scan pays for a multiple of this many centers.

  /// `stored` says that 8-bit rows need not be made anew for each pass.
  Costs(Target target, const Dataset& dataset, ScreenKind kind, bool stored);

  /// One row against one group of k centers.
  [[nodiscard]] double full_scan(int64_t k) const {
    return row + scan + pair * static_cast<double>(round_up(k, panel));
  }

  /// The scans of some work alone, and with what they left to do. A group has `group_size` centers.
  [[nodiscard]] double scanning(const WorkCounts& counts, int64_t group_size) const;
  [[nodiscard]] double total(const WorkCounts& counts, int64_t group_size) const;
};

}  // namespace nearkit::detail
