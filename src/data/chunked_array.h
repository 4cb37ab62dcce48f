// Values for every row, of which the device holds the resident chunks' and one more chunk's.
#pragma once

#include <vector>

#include "data/chunks.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// For values that can be made again, by an upload or by a kernel.
class ChunkedArray {
 public:
  using Fill = std::function<void(const DeviceArray&)>;

  /// `width` elements for each row. Nothing is allocated before it is loaded.
  ChunkedArray(const Chunks& chunks, ElementType type, int64_t width = 1)
      : chunks_(chunks), type_(type), width_(width), slots_(chunks.plan().resident + 1) {}

  /// The chunk's array, on which `fill` is called first unless it still holds that chunk. Loading a chunk that is
  /// not resident takes the room of the last such one.
  const DeviceArray& load(const Block& chunk, const Fill& fill) {
    const bool resident = chunk.index < chunks_.plan().resident;
    Slot& slot = slots_[std::min(chunk.index, chunks_.plan().resident)];
    if (slot.chunk == chunk.index) return slot.array;
    if (slot.array.size() == 0) {
      slot.array = {chunks_.device(), type_, width_ * (resident ? chunks_.padded(chunk) : chunks_.plan().chunk_rows)};
    }
    slot.chunk = -1;
    fill(slot.array);
    slot.chunk = chunk.index;
    return slot.array;
  }

  /// The array of a resident chunk that has been loaded.
  [[nodiscard]] const DeviceArray& resident(int64_t chunk) const { return slots_[chunk].array; }

  /// Has every chunk filled again when it is next loaded.
  void invalidate() {
    for (Slot& slot : slots_) slot.chunk = -1;
  }

 private:
  struct Slot {
    DeviceArray array;
    int64_t chunk = -1;
  };

  const Chunks& chunks_;
  ElementType type_;
  int64_t width_;
  std::vector<Slot> slots_;
};

/// A value for each row that kernels update. Those of the chunks that are not resident wait on the host.
template <Element T>
class ChunkedState {
 public:
  /// Every row starts with `first`, and the padding behind a chunk with 0.
  ChunkedState(const Chunks& chunks, T first)
      : chunks_(chunks),
        first_(first),
        resident_rows_(std::min(chunks.rows(), chunks.plan().resident * chunks.plan().chunk_rows)),
        on_device_(chunks, element_type_of<T>()),
        on_host_(chunks.rows() - resident_rows_, first) {}

  const DeviceArray& load(const Block& chunk) {
    return on_device_.load(chunk, [&](const DeviceArray& array) {
      if (chunk.size < chunks_.padded(chunk)) chunks_.fill(array.all(), 0);
      if (chunk.begin < resident_rows_) return chunks_.fill(array.first(chunk.size), first_);
      array.upload(&on_host_[chunk.begin - resident_rows_], chunk.size);
    });
  }

  /// Call after changing a chunk's values, before the next chunk is loaded.
  void save(const Block& chunk) {
    if (chunk.begin >= resident_rows_) load(chunk).download(&on_host_[chunk.begin - resident_rows_], chunk.size);
  }

  /// The saved values of consecutive rows within one chunk. Threads may read at once.
  void read(int64_t begin, int64_t count, T* out) const {
    if (begin >= resident_rows_) {
      std::copy_n(&on_host_[begin - resident_rows_], count, out);
    } else if (const int64_t size = chunks_.plan().chunk_rows; on_device_.resident(begin / size).size() > 0) {
      on_device_.resident(begin / size).download(out, count, begin % size);
    } else {
      std::fill_n(out, count, first_);
    }
  }

 private:
  const Chunks& chunks_;
  T first_;
  int64_t resident_rows_;
  ChunkedArray on_device_;
  Storage<T> on_host_;
};

}  // namespace nearkit::detail
