#include "device/device_screen.h"

#include "kernels/narrow.h"
#include "kernels/prepare.h"
#include "kernels/wide.h"
#include "search/packed_centers.h"

namespace nearkit::detail {
namespace {

/// No kernel's panel is larger.
constexpr int64_t kMaxPanel = 64;

/// Allocating waits for the device, so an array of the right size is used again.
void replace(DeviceArray& array, Device& device, const std::vector<float>& values) {
  if (array.size() == std::ssize(values)) return array.upload(values.data(), array.size());
  array = {};
  array = {device, values};
}

}  // namespace

DeviceScreen::DeviceScreen(const Chunks& chunks, const Dataset& dataset, DeviceRows& points, const DeviceLists& lists)
    : chunks_(chunks),
      points_(points),
      lists_(lists),
      frame_(dataset),
      encoded_(chunks, ElementType::float32, dataset.cols()),
      norms_(chunks, ElementType::float32),
      found_{chunks.scratch(ElementType::int32), chunks.scratch(ElementType::float32),
             chunks.scratch(ElementType::float32), chunks.scratch(ElementType::float32)} {}

Footprint DeviceScreen::footprint(int64_t cols, int64_t k) {
  return {.kept = 4 * cols + 4,
          .scratch = 16,
          .fixed = round_up(k, kMaxPanel) * 4 * (cols + 1) + 8 * cols + 4,
          .widest = 4 * cols};
}

void DeviceScreen::set_centers(const Matrix<double>& centers, ScreenKind kind) {
  const bool wide = kind == ScreenKind::floats;
  if (wide != (kind_ == ScreenKind::floats)) encoded_.invalidate();
  kind_ = kind;
  const std::string_view variant = wide ? "" : kind == ScreenKind::products ? "products" : "differences";
  nearest_.emplace(wide ? table::nearest_wide : table::nearest_narrow, chunks_.target(), ElementType::float32, variant);
  const PackedCenters packed =
      pack_centers(chunks_.context().target(), frame_, as_array(centers), kind, nearest_->parameter("panel"));
  replace(centers_, chunks_.device(), packed.values);
  replace(center_norms_, chunks_.device(), packed.norms);
}

void DeviceScreen::nearest_wide(const Block& chunk) {
  const int64_t rows = chunk.size, cols = points_.cols(), panel = nearest_->parameter("panel");
  const Array norms = norms_.load(chunk, [](const DeviceArray&) {}).first(rows);
  const DeviceArray& values = encoded_.load(chunk, [&](const DeviceArray& array) {
    Kernel(table::center_rows, chunks_.target(), points_.type())(points_.load(chunk), frame_.origin(points_.type()),
                                                                 frame_.scale(), array.matrix(rows, cols), norms);
  });
  // The terms of 8-bit rows and centers are not read, so any arrays of their types will do.
  (*nearest_)(values.matrix(rows, cols), lists_.all_rows(rows), norms, norms, norms,
              centers_.view({{panel}, {cols, panel}, {center_norms_.size() / panel, cols * panel}}),
              center_norms_.all(), center_norms_.all(), lists_.ones(1), 0.0F, 0.0F, frame_.slack(), frame_.margin(),
              found_.position.first(rows), found_.upper.first(rows), found_.lower.first(rows),
              found_.second.first(rows));
}

void DeviceScreen::nearest_narrow(const Block& chunk) {
  // The rows that fill up the last tile hold whatever the memory held, and their results are not used.
  const int64_t rows = chunks_.padded(chunk), cols = points_.cols();
  const DeviceArray& columns = encoded_.load(chunk, [&](const DeviceArray& array) {
    Kernel(table::to_columns, chunks_.target(), points_.type(), "float32")(
        points_.load(chunk), frame_.origin(points_.type()), frame_.scale(), array.view({{chunk.size}, {cols, rows}}));
  });
  (*nearest_)(columns.matrix(cols, rows), centers_.matrix(center_norms_.size(), cols), center_norms_.all(),
              frame_.slack(), frame_.margin(), found_.position.first(rows), found_.upper.first(rows),
              found_.lower.first(rows), found_.second.first(rows));
}

const DeviceScreen::Found& DeviceScreen::nearest(const Block& chunk) {
  kind_ == ScreenKind::floats ? nearest_wide(chunk) : nearest_narrow(chunk);
  return found_;
}

}  // namespace nearkit::detail
