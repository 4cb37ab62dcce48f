// A caller's rows and weights on the device. A resident chunk is uploaded once, when it is first used.
#pragma once

#include "data/chunked_array.h"
#include "data/weights.h"

namespace nearkit::detail {

/// The same rows in a type that a device computes on exactly. OpenCL lets a device read a subnormal float32 as
/// zero, so rows whose range allows one become float64.
Rows exact_on_device(const Rows& rows, const Range& range);

class DeviceRows {
 public:
  DeviceRows(const Chunks& chunks, const Rows& rows)
      : chunks_(chunks), rows_(rows), values_(chunks, rows.type(), rows.cols()) {}

  static Footprint footprint(const Rows& rows) {
    const int64_t bytes = rows.cols() * element_size(rows.type());
    return {.kept = bytes, .widest = bytes};
  }

  [[nodiscard]] ElementType type() const { return rows_.type(); }
  [[nodiscard]] int64_t cols() const { return rows_.cols(); }

  Array load(const Block& chunk);

 private:
  const Chunks& chunks_;
  Rows rows_;
  ChunkedArray values_;
};

class DeviceWeights {
 public:
  DeviceWeights(const Chunks& chunks, const Weights& weights)
      : chunks_(chunks), weights_(weights), values_(chunks, ElementType::float64) {}

  static Footprint footprint(const Weights& weights) {
    return weights.given() ? Footprint{.kept = kBytes<double>} : Footprint{.scratch = kBytes<double>};
  }

  [[nodiscard]] bool given() const { return weights_.given(); }

  /// The scaled weights, or ones where none were given. The padding is finite.
  const DeviceArray& load(const Block& chunk);

 private:
  const Chunks& chunks_;
  const Weights& weights_;
  ChunkedArray values_;
  DeviceArray ones_;
};

}  // namespace nearkit::detail
