#include "search/costs.h"

#include "data/distances.h"
#include "runtime/tuning.h"
#include "search/host/int16_screen.h"

namespace nearkit::detail {

// What the kernels take comes from the target. The numbers here are the driver's own scalar work, and waits for memory.
Costs::Costs(Target target, const Dataset& dataset, ScreenKind kind, bool stored) {
  const auto cols = static_cast<double>(dataset.cols());
  const double row_bytes = cols * static_cast<double>(element_size(dataset.points.type()));
  const auto cycles = [&](int64_t Tuning::* cost) { return static_cast<double>(target.tuning().*cost) / 1000; };
  // What the screens without a copy of their own spend on converting a row, and picking one out of columns.
  const double convert = dataset.points.in_place() ? 0 : cols / 4, gather = dataset.raw.column_major() ? 2 * cols : 0;
  confirm = 70 + cols * cycles(&Tuning::cost_exact_column) + row_bytes / 8 + gather;
  if (kind == ScreenKind::products || kind == ScreenKind::differences) {
    // Every scan transposes its rows anew, which is cheap where the kernel is unrolled for their width.
    const int unrolled = Kernel<kernels::ToColumns>(target, ElementType::float32, "float32").parameter("unrolled");
    scan = 3 + convert + row_bytes / 8 + (dataset.cols() > unrolled ? cols * cycles(&Tuning::cost_float_transpose) : 0);
    pick = 8 + gather + row_bytes / (row_bytes > 64 ? 2 : 8);
    pair =
        cols * cycles(kind == ScreenKind::products ? &Tuning::cost_product_column : &Tuning::cost_difference_column) +
        cycles(&Tuning::cost_narrow_pair);
    panel = 4;
    return;
  }
  if (kind == ScreenKind::int16) {
    // Rows that are kept row by row are transposed for every scan, and the others only when they are picked.
    const bool narrow = Int16Screen::layout_for(dataset) == Int16Rows::Layout::transposed;
    scan = 2 + cols * (narrow ? 0.125 : cycles(&Tuning::cost_int16_transpose));
    pick = narrow ? 6 + cols * 0.75 : 6;
    pair = cols * cycles(&Tuning::cost_int16_column) + cycles(&Tuning::cost_int16_pair);
    panel = 4;
    return;
  }
  const bool bytes = kind == ScreenKind::bytes;
  row = bytes && stored ? cols / 8 : (bytes ? 60 + cols : 15) + convert + row_bytes / 8;
  pick = bytes && stored ? 6 : 6 + gather;
  scan = 25;
  pair =
      cols * cycles(bytes ? &Tuning::cost_byte_column : &Tuning::cost_float_column) + cycles(&Tuning::cost_wide_pair);
  panel = 16;
}

double Costs::scanning(const WorkCounts& counts, int64_t group_size) const {
  const double scans = static_cast<double>(counts.scanned) / static_cast<double>(group_size);
  return static_cast<double>(counts.rows) * row + scans * (full_scan(group_size) - row);
}

double Costs::total(const WorkCounts& counts, int64_t group_size) const {
  // A rescan also writes its bounds out and reads them back.
  return scanning(counts, group_size) + scanning({.scanned = counts.rescanned}, group_size) +
         1.5 * static_cast<double>(counts.rescanned) + static_cast<double>(counts.confirmed) * confirm;
}

}  // namespace nearkit::detail
