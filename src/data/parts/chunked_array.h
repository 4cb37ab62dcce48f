// Values for every row that an upload or a kernel can make again. The device holds those of the resident chunks, and of
// the last one or two others.
#pragma once

#include <algorithm>
#include <vector>

#include "data/parts/chunks.h"

namespace nearkit::detail {

class ChunkedArray {
 public:
  /// The second and third have two rooms that take turns, so that one is uploaded while kernels read the other.
  enum class Kind { computed, uploaded, in_transit };

  /// `width` elements for each row. Nothing is allocated before it is loaded, and nothing in transit is resident.
  ChunkedArray(const Chunks& chunks, ElementType type, int64_t width, Kind kind = Kind::computed)
      : chunks_(chunks),
        type_(type),
        width_(width),
        resident_(kind == Kind::in_transit ? 0 : chunks.plan().resident),
        slots_(resident_ + (kind == Kind::computed ? 1 : 2)) {}

  /// The chunk's array, on which `fill` is called first unless it still holds that chunk.
  const DeviceArray& load(const Block& chunk, const std::function<void(const DeviceArray&)>& fill) {
    const bool resident = chunk.index < resident_;
    if (!resident && slots_.back().chunk != chunk.index) std::swap(slots_[resident_], slots_.back());
    Slot& slot = resident ? slots_[chunk.index] : slots_.back();
    if (slot.chunk == chunk.index) return slot.array;
    if (slot.array.size() == 0) {
      slot.array = {chunks_.queue(), type_, width_ * (resident ? chunks_.padded(chunk) : chunks_.plan().chunk_rows)};
    }
    slot.chunk = -1;
    fill(slot.array);
    slot.chunk = chunk.index;
    return slot.array;
  }

 private:
  struct Slot {
    DeviceArray array;
    int64_t chunk = -1;
  };

  const Chunks& chunks_;
  ElementType type_;
  int64_t width_, resident_;
  std::vector<Slot> slots_;
};

}  // namespace nearkit::detail
