// A caller's rows and weights on the device, a chunk at a time. A resident chunk is brought there only once.
#pragma once

#include "data/dataset.h"
#include "data/parts/chunked_array.h"
#include "data/parts/device_views.h"
#include "data/parts/stack.h"
#include "data/parts/stream.h"

namespace nearkit::detail {

class DeviceRows {
 public:
  /// With `unit`, the points are the rows' unit vectors. The rows are reachable(), or else only an outline
  /// of those in `stream`, or in `stack`, which is a single chunk.
  DeviceRows(const Chunks& chunks, const Rows& rows, bool unit, Stream* stream = nullptr, const Stack* stack = nullptr);

  static Footprint footprint(const Context& context, const Rows& rows, bool unit);

  [[nodiscard]] int64_t cols() const { return rows_.cols(); }

  /// As in Dataset.
  Array raw(const Block& chunk);
  Array points(const Block& chunk);

  /// Finds a fault in some rows on the host, and throws.
  using Check = std::function<void(const MatrixView& part)>;

  /// The range of the points. A chunk is checked if it may hold a value that is not finite or is huge, or with
  /// `directions` a row that has none.
  Range measure(bool directions, const Check& check);

 private:
  Array arrive(const Block& chunk, const DeviceArray& room) const;

  const Chunks& chunks_;
  Rows rows_;
  bool unit_, on_device_, converted_;
  Stream* stream_;
  const Stack* stack_;
  ChunkedArray arriving_, raw_, units_;
};

/// The scaled weights, or ones where none were given.
class DeviceWeights {
 public:
  DeviceWeights(const Chunks& chunks, const Weights& weights) : chunks_(chunks), weights_(weights) {}

  static Footprint footprint(const Weights& weights) {
    return weights.given() ? Footprint{.state = kBytes<double>} : Footprint{.scratch = kBytes<double>};
  }

  [[nodiscard]] bool given() const { return weights_.given(); }
  Array load(const Block& chunk);

 private:
  const Chunks& chunks_;
  const Weights& weights_;
  std::vector<DeviceArray> values_;
};

/// As check_values, for a reachable view.
Range check_where_they_lie(Context& context, std::string_view name, const Rows& rows,
                           double limit = std::numeric_limits<double>::max());

/// As named_dataset, but rows on the device are checked there, and stay. Their range is that of the rows as given.
Dataset dataset_in_place(Context& context, std::string_view name, const MatrixView& data, Metric metric);

}  // namespace nearkit::detail
