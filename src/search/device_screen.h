// The float32 screens on a device. Each keeps its own encoding of the rows there.
#pragma once

#include "data/device_lists.h"
#include "data/device_rows.h"
#include "search/encoder.h"
#include "search/screen.h"

namespace nearkit::detail {

class DeviceScreen {
 public:
  /// As Nearest, for a chunk's rows.
  struct Found {
    DeviceArray position, upper, lower, second;
  };

  DeviceScreen(const Chunks& chunks, const Dataset& dataset, DeviceRows& points, const DeviceLists& lists);

  static Footprint footprint(int64_t cols, int64_t k);

  /// Packs and uploads the centers, which are points as the dataset's are. `kind` is any but bytes.
  void set_centers(const Matrix<double>& centers, ScreenKind kind);

  /// Valid until the next call.
  const Found& nearest(const Block& chunk);

 private:
  void upload(const Array& values, const Array& norms);
  [[nodiscard]] kernels::BestCenters found(int64_t rows) const;
  void nearest_wide(const Block& chunk);
  void nearest_narrow(const Block& chunk);

  const Chunks& chunks_;
  DeviceRows& points_;
  const DeviceLists& lists_;
  Frame frame_;
  ScreenKind kind_ = ScreenKind::floats;
  Kernel<kernels::NearestWide> wide_;
  std::optional<Kernel<kernels::NearestNarrow>> narrow_;
  ChunkedArray encoded_, norms_;
  DeviceArray center_values_, center_norms_;
  Array centers_;  // The values, in their shape.
  Found found_;
};

}  // namespace nearkit::detail
