// An operand's rows on a device.
#pragma once

#include "data/parts/device_views.h"
#include "jobs/kl/operand.h"

namespace nearkit::detail {

/// Kernels index with 32 bits.
inline bool one_kernel_reads(const MatrixView& view) {
  return suits_kernels(view) && view.rows() * reach_bytes(view) <= kMaxArrayBytes;
}

/// The window in this type: where it lies if that is the device, and otherwise in `room`. Only a window that is
/// in_place can stay in 16 bits.
inline Array window_on_device(Target target, const Operand& input, const Window& window, ElementType type,
                              DeviceArray& room, Storage<std::byte>& scratch) {
  Queue& queue = *target.queue;
  const MatrixView first = input.start_of(window);
  const bool on_device = queue.holds(first.data());
  if (on_device && first.type() == type && input.in_place(window) && one_kernel_reads(first))
    return borrow(queue, first);
  room = {};  // First, so that its memory can be used again.
  room = {queue, type, window.rows * window.cols};
  const Array rows = room.matrix(window.rows, window.cols);
  if (!on_device) {
    first.rows() == window.rows ? bring(target, first, rows)
                                : queue.upload(rows, input.copy(window, type, scratch).data);
    return rows;
  }
  for (int64_t done = 0, count = 0; done < window.rows; done += count) {
    const MatrixView run = input.start_of({window.row + done, window.rows - done, window.col, window.cols});
    count = one_kernel_reads(run) ? run.rows() : 1;
    bring(target, row_range(run, 0, count), rows.part(1, done, count));
  }
  return rows;
}

}  // namespace nearkit::detail
