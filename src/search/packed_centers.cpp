#include "search/packed_centers.h"

#include "kernels/prepare.h"

namespace nearkit::detail {

PackedCenters pack_centers(Target host, const Frame& frame, const Array& centers, ScreenKind kind, int64_t panel) {
  const int64_t k = centers.rows(), cols = centers.cols(), padded = round_up(k, panel);
  PackedCenters packed{std::vector<float>(padded * cols), std::vector<float>(padded, kPaddingNorm)};
  auto& [values, norms] = packed;
  Kernel(table::center_rows, host, ElementType::float64)(centers, frame.origin(ElementType::float64), frame.scale(),
                                                         Array::matrix(values.data(), k, cols),
                                                         Array::vector(norms.data(), k));
  for (int64_t i = 0; i < k; ++i) norms[i] *= 1 - frame.slack();
  if (kind == ScreenKind::products) {
    for (float& value : values) value *= -2;
  } else if (kind == ScreenKind::differences) {
    for (int64_t i = k; i < padded; ++i) values[i * cols] = kPaddingCoordinate;
  } else {
    std::vector<float> panels(values.size());
    for (int64_t i = 0; i < k; ++i) {
      float* lane = &panels[i / panel * panel * cols + i % panel];
      for (int64_t col = 0; col < cols; ++col) lane[col * panel] = values[i * cols + col];
    }
    values = std::move(panels);
  }
  return packed;
}

}  // namespace nearkit::detail
