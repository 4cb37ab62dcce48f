// The two passes of the scan over a wave of values that stays on the device between them.
#pragma once

#include "data/chunks.h"
#include "sums/block_scan.h"

namespace nearkit::detail {

template <class T>
class DeviceScan {
 public:
  /// Makes room for as many of the values as fit, in a multiple of `unit`, which is whole blocks.
  DeviceScan(const Context& context, int64_t count, int64_t unit)
      : scan_(context.gpu()),
        room_(room_for(context, count, unit)),
        values_(*context.gpu().queue, element_type_of<T>(), room_),
        sums_(*context.gpu().queue, element_type_of<T>(), room_) {}

  [[nodiscard]] int64_t room() const { return room_; }
  [[nodiscard]] const DeviceArray& values() const { return values_; }
  [[nodiscard]] const DeviceArray& sums() const { return sums_; }

  /// As in BlockScan, on the first blocks of values() and sums().
  void find_totals(int64_t blocks, T* totals, int64_t* magnitudes) const {
    scan_.totals(values_.first(blocks * kScanBlock), totals, magnitudes);
  }
  void write_sums(int64_t blocks, const T* offsets) const {
    scan_.sums(values_.first(blocks * kScanBlock), offsets, sums_.all());
  }

 private:
  static int64_t room_for(const Context& context, int64_t count, int64_t unit) {
    // Each value has its sum, and a share of its block's totals. One unit is the least, and the rest is optional.
    const ChunkPlan plan = plan_chunks(context, count, {.scratch = 17, .fixed = 17 * unit});
    return round_up(plan.chunk_rows, unit);
  }

  BlockScan<T> scan_;
  int64_t room_;
  DeviceArray values_, sums_;
};

}  // namespace nearkit::detail
