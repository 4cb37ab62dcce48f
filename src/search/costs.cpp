#include "search/costs.h"

#include "kernels/wide.h"

namespace nearkit::detail {

// Measured on Zen 5, and scaled by the vector width.
Costs::Costs(Target target, const Dataset& dataset, ScreenKind kind, bool stored) {
  const auto cols = static_cast<double>(dataset.cols());
  const double row_bytes = cols * static_cast<double>(element_size(dataset.points.type()));
  const int lanes = Kernel(table::nearest_wide, {target.index}, ElementType::float32).parameter("panel") / 2;
  confirm = 70 + cols / 4 + row_bytes / 8;
  if (kind == ScreenKind::products || kind == ScreenKind::differences) {
    // Every scan transposes its rows anew.
    scan = 3 + row_bytes / 8 + (dataset.cols() > lanes ? cols : 0);
    pick = 8 + row_bytes / (row_bytes > 64 ? 2 : 8);
    pair = (cols * (kind == ScreenKind::products ? 0.5 : 0.75) + 2.5) / lanes;
    panel = 4;
    return;
  }
  const bool bytes = kind == ScreenKind::bytes;
  const int depth = bytes ? Kernel(table::nearest_wide, target, ElementType::uint8).parameter("depth") : 1;
  row = bytes && stored ? cols / 8 : (bytes ? 60 + cols : 15) + row_bytes / 8;
  pick = 6;
  scan = 25;
  pair = (cols / (depth == 4 ? 8 : depth == 2 ? 3.3 : 2) + 3.5) / lanes;
  panel = 16;
}

double Costs::scanning(const Effort& effort, int64_t group_size) const {
  const double scans = static_cast<double>(effort.scanned) / static_cast<double>(group_size);
  return static_cast<double>(effort.rows) * row + scans * (full_scan(group_size) - row);
}

double Costs::total(const Effort& effort, int64_t group_size) const {
  // A rescan also writes its bounds out and reads them back.
  return scanning(effort, group_size) + scanning({.scanned = effort.rescanned}, group_size) +
         1.5 * static_cast<double>(effort.rescanned) + static_cast<double>(effort.confirmed) * confirm;
}

}  // namespace nearkit::detail
