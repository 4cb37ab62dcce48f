// How a job's rows are cut for a device. As many chunks as fit stay there, and the others take turns in one more
// chunk's room.
#pragma once

#include <functional>

#include "runtime/context.h"
#include "runtime/device/array.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// The device memory that a part of a job needs, in bytes.
struct Footprint {
  int64_t kept = 0;      // For each row of a chunk that is on the device.
  int64_t scratch = 0;   // For each row of the chunk being worked on.
  int64_t state = 0;     // For each row, wherever its chunk is.
  int64_t optional = 0;  // The same for what only saves time. It gets up to a quarter of the room.
  int64_t fixed = 0;
  int64_t widest = 8;    // The most for one row in any one array.
  int64_t multiple = 1;  // The arrays have room for a multiple of this many rows.

  constexpr Footprint operator+(const Footprint& other) const {
    return {kept + other.kept,
            scratch + other.scratch,
            state + other.state,
            optional + other.optional,
            fixed + other.fixed,
            std::max(widest, other.widest),
            std::max(multiple, other.multiple)};
  }

  /// For a job that keeps nothing of a chunk once it goes on to the next.
  [[nodiscard]] Footprint in_passing() const { return *this + Footprint{.kept = -kept, .scratch = kept}; }
};

/// GPU kernels index with 32 bits.
constexpr int64_t kMaxArrayBytes = 2'000'000'000;

/// What a job may take of the context's device.
int64_t device_room(const Context& context);

struct ChunkPlan {
  int chunk_rows = 0;          // The size of every chunk but the last.
  int64_t resident = 0;        // The first so many chunks have room of their own.
  int64_t optional_bytes = 0;  // In all.
};

/// `room` is the device's, and `limit` the caller's or 0. Throws when not even a few rows fit.
ChunkPlan plan_chunks(const DeviceInfo& device, int64_t room, int64_t limit, int64_t rows, const Footprint& needs);
ChunkPlan plan_chunks(const Context& context, int64_t rows, const Footprint& needs);

/// Whether Chunks would make only one, and no fixed array can be too large.
bool is_one_chunk(const Context& context, int64_t rows, const Footprint& needs);

/// Sets element i to first + step * (i / run) % period.
void fill(Target target, const Array& array, double first, int32_t step = 0, int32_t run = 1,
          int32_t period = INT32_MAX);

class Chunks {
 public:
  /// The context has a GPU target. For a job that visits each chunk `once`, none stays.
  Chunks(Context& context, int64_t rows, const Footprint& needs, bool once = false);

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Target target() const { return context_.gpu(); }
  [[nodiscard]] Queue& queue() const { return *target().queue; }
  [[nodiscard]] const ChunkPlan& plan() const { return plan_; }
  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] int64_t count() const { return ceil_div(rows_, plan_.chunk_rows); }

  /// The rows that a chunk has room for.
  [[nodiscard]] int64_t padded(const Block& chunk) const { return round_up(chunk.size, multiple_); }

  /// Visits the chunks in order on this thread, and lets the progress callback cancel between them.
  void for_each(const std::function<void(const Block& chunk)>& visit) const;

  /// An array with an element for each row of any one chunk, and such an array for every chunk.
  [[nodiscard]] DeviceArray scratch(ElementType type) const { return {queue(), type, plan_.chunk_rows}; }
  [[nodiscard]] std::vector<DeviceArray> state(ElementType type) const;

  void fill(const Array& array, auto... how) const { detail::fill(target(), array, how...); }

 private:
  Context& context_;
  int64_t rows_, multiple_;
  ChunkPlan plan_;
};

}  // namespace nearkit::detail
