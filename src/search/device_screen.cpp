#include "search/device_screen.h"

namespace nearkit::detail {

DeviceScreen::DeviceScreen(const Chunks& chunks, const Dataset& dataset, DeviceRows& points, const DeviceLists& lists)
    : chunks_(chunks),
      points_(points),
      lists_(lists),
      frame_(dataset, false),
      wide_(chunks.target(), ElementType::float32),
      encoded_(chunks, ElementType::float32, dataset.cols()),
      norms_(chunks, ElementType::float32),
      found_{chunks.scratch(ElementType::int32), chunks.scratch(ElementType::float32),
             chunks.scratch(ElementType::float32), chunks.scratch(ElementType::float32)} {}

Footprint DeviceScreen::footprint(int64_t cols, int64_t k) {
  const int64_t row_and_norm = (cols + 1) * kBytes<float>, origin = cols * kBytes<double> + kBytes<float>;
  return {.kept = row_and_norm,
          .scratch = kBytes<int32_t, float, float, float>,
          .fixed = round_up(k, kMaxPanel) * row_and_norm + origin,
          .widest = cols * kBytes<float>};
}

void DeviceScreen::set_centers(const Matrix<double>& centers, ScreenKind kind) {
  const bool wide = kind == ScreenKind::floats;
  if (wide != (kind_ == ScreenKind::floats)) encoded_.invalidate();
  kind_ = kind;
  Context& context = chunks_.context();
  if (wide) {
    Panels panels;
    panels.reset(Panels::Layout::of(wide_), centers.rows, centers.cols, frame_.slack(), 1 - frame_.slack());
    Encoder(context.target(), frame_, Rows(centers)).pack(context, 0, centers.rows, {}, panels);
    const kernels::PanelRun run = panels.run(0, centers.rows);
    return upload(run.centers, run.center_norms);
  }
  narrow_.emplace(chunks_.target(), ElementType::float32, narrow_variant(kind));
  const NarrowCenters packed(context.target(), as_array(centers), frame_.centering(ElementType::float64),
                             frame_.slack(), kind == ScreenKind::products, narrow_->parameter("panel"));
  const kernels::NarrowRun run = packed.run(0, centers.rows);
  upload(run.centers, run.center_norms);
}

void DeviceScreen::upload(const Array& values, const Array& norms) {
  for (const auto& [array, from] : {std::pair(&center_values_, values), std::pair(&center_norms_, norms)}) {
    // Allocating waits for the device, so an array of the right size is used again.
    if (array->size() != span_of(from)) {
      *array = {};
      *array = {chunks_.device(), ElementType::float32, span_of(from)};
    }
    array->upload(from.data, array->size());
  }
  centers_ = center_values_.all();
  std::tie(centers_.rank, centers_.dims) = std::pair(values.rank, values.dims);
}

kernels::BestCenters DeviceScreen::found(int64_t rows) const {
  return {found_.position.first(rows), found_.upper.first(rows), found_.lower.first(rows), found_.second.first(rows)};
}

void DeviceScreen::nearest_wide(const Block& chunk) {
  const int64_t rows = chunk.size, cols = points_.cols();
  const Array norms = norms_.load(chunk, [](const DeviceArray&) {}).first(rows);
  const DeviceArray& values = encoded_.load(chunk, [&](const DeviceArray& array) {
    Kernel<kernels::CenterRows>(chunks_.target(), points_.type())(
        {points_.load(chunk), frame_.centering(points_.type()), array.matrix(rows, cols), norms});
  });
  // The terms of 8-bit rows and centers are not read, so any arrays of their types will do.
  wide_({.rows = {values.matrix(rows, cols), lists_.all_rows(rows), norms, norms, norms},
         .centers = {centers_, center_norms_.all(), center_norms_.all(), lists_.ones(1), 0.0F, 0.0F},
         .rounding = frame_.rounding(),
         .nearest = found(rows)});
}

void DeviceScreen::nearest_narrow(const Block& chunk) {
  // The rows that fill up the last tile hold whatever the memory held, and their results are not used.
  const int64_t rows = chunks_.padded(chunk), cols = points_.cols();
  const DeviceArray& columns = encoded_.load(chunk, [&](const DeviceArray& array) {
    Kernel<kernels::ToColumns>(chunks_.target(), points_.type(), "float32")(
        {points_.load(chunk), frame_.centering(points_.type()), array.view({{chunk.size}, {cols, rows}})});
  });
  (*narrow_)({columns.matrix(cols, rows), {centers_, center_norms_.all()}, frame_.rounding(), found(rows)});
}

const DeviceScreen::Found& DeviceScreen::nearest(const Block& chunk) {
  kind_ == ScreenKind::floats ? nearest_wide(chunk) : nearest_narrow(chunk);
  return found_;
}

}  // namespace nearkit::detail
