// The screens on a device. The rows are kept there in float32, and for the 8-bit screen in bytes as well.
#pragma once

#include "data/device_lists.h"
#include "data/device_rows.h"
#include "kernels/device_panels.h"
#include "search/encoder.h"
#include "search/screen.h"

namespace nearkit::detail {

class DeviceScreen {
 public:
  /// As Nearest, for up to a chunk's rows.
  struct Found {
    explicit Found(const Chunks& chunks);
    [[nodiscard]] kernels::BestCenters first(int64_t rows) const;

    static constexpr Footprint kFootprint{.scratch = kBytes<int32_t, float, float, float>};
    DeviceArray position, upper, lower, second;
  };

  DeviceScreen(const Chunks& chunks, const Dataset& dataset, DeviceRows& points);

  static Footprint footprint(int64_t cols, int64_t k, bool bytes);

  [[nodiscard]] const Frame& frame() const { return frame_; }

  /// Packs and uploads the centers, which are points as the dataset's are. Those for bytes are kept beside the others.
  void set_centers(const Matrix<double>& centers, ScreenKind kind);

  /// Takes all the chunk's rows. The wide screens take those in `list`, which a negative entry may end.
  void nearest(const Block& chunk, ScreenKind kind, const Array& list, const Found& out);

  /// For other kernels of the float32 wide screen: the listed rows, and centers in their layout, which stay on the
  /// host.
  kernels::ListedRows float_rows(const Block& chunk, const Array& list);
  kernels::PanelRun pack(const Matrix<double>& centers, Panels::Layout layout, Panels& room) const;

 private:
  kernels::ListedRows byte_rows(const Block& chunk, const Array& list, const Found& scratch);
  Array columns(const Block& chunk);
  const DeviceArray& encoded(const Block& chunk, bool transposed, const ChunkedArray::Fill& fill);

  const Chunks& chunks_;
  DeviceRows& points_;
  Frame frame_;
  int64_t padded_;  // The columns of a row for the wide screens.
  ChunkedArray encoded_, norms_, bytes_, steps_, residuals_;
  bool transposed_ = false;  // How `encoded_` holds the rows.
  DevicePanels float_room_, byte_room_;
  std::optional<kernels::PanelRun> float_centers_, byte_centers_;
  std::optional<kernels::NarrowRun> narrow_centers_;
};

}  // namespace nearkit::detail
