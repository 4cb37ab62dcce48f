// How a job's rows are cut for a device. As many chunks as fit stay there, and the others take turns in one more
// chunk's room.
#pragma once

#include <functional>

#include "runtime/context.h"
#include "runtime/device_array.h"

namespace nearkit::detail {

/// The device memory that a part of a job needs, in bytes.
struct Footprint {
  int64_t kept = 0;     // For each row that is on the device.
  int64_t scratch = 0;  // For each row of the chunk being worked on.
  int64_t fixed = 0;
  int64_t widest = 8;  // The most for one row in any one array.

  constexpr Footprint operator+(const Footprint& other) const {
    return {kept + other.kept, scratch + other.scratch, fixed + other.fixed, std::max(widest, other.widest)};
  }
};

struct ChunkPlan {
  int block_rows = 0;    // A power of two from 4 up. Each chunk has room for a whole number of these blocks.
  int chunk_rows = 0;    // The size of every chunk but the last.
  int64_t resident = 0;  // The first so many chunks have room of their own.
};

/// `limit` is the caller's, or 0. Throws when not even a few rows fit.
ChunkPlan plan_chunks(const DeviceInfo& device, int64_t limit, int64_t rows, const Footprint& needs);

class Chunks {
 public:
  /// The context has a GPU target.
  Chunks(Context& context, int64_t rows, const Footprint& needs);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Target target() const { return target_; }
  [[nodiscard]] Device& device() const { return *target_.device; }
  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] const ChunkPlan& plan() const { return plan_; }

  /// The rows that a chunk has room for.
  [[nodiscard]] int64_t padded(const Block& chunk) const;

  /// Visits the chunks in order on this thread, and lets the progress callback cancel between them.
  void for_each(const std::function<void(const Block& chunk)>& visit) const;

  /// An array with an element for each row of any one chunk.
  [[nodiscard]] DeviceArray scratch(ElementType type) const { return {device(), type, plan_.chunk_rows}; }
  /// The same, with first + step * i in element i.
  [[nodiscard]] DeviceArray sequence(ElementType type, double first, int32_t step = 0) const;
  /// Writes those values to an array that exists.
  void fill(const Array& array, double first, int32_t step = 0) const;

 private:
  Context& context_;
  Target target_;
  int64_t rows_;
  ChunkPlan plan_;
};

}  // namespace nearkit::detail
