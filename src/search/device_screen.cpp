#include "search/device_screen.h"

#include <utility>

#include "data/distances.h"

namespace nearkit::detail {
namespace {

int64_t stored_cols(int64_t cols) { return cols <= kNarrowCols ? cols : EncodedRows::padded_cols(cols); }

ElementType type_of(ScreenKind kind) { return kind == ScreenKind::bytes ? ElementType::uint8 : ElementType::float32; }

bool is_wide(ScreenKind kind) { return kind == ScreenKind::bytes || kind == ScreenKind::floats; }

/// For an array that is written together with another.
const DeviceArray& room_in(ChunkedArray& array, const Block& chunk) {
  return array.load(chunk, [](const DeviceArray&) {});
}

}  // namespace

DeviceScreen::Found::Found(const Chunks& chunks)
    : position(chunks.scratch(ElementType::int32)),
      upper(chunks.scratch(ElementType::float32)),
      lower(chunks.scratch(ElementType::float32)),
      second(chunks.scratch(ElementType::float32)) {}

kernels::BestCenters DeviceScreen::Found::first(int64_t rows) const {
  return {position.first(rows), upper.first(rows), lower.first(rows), second.first(rows)};
}

DeviceScreen::DeviceScreen(const Chunks& chunks, const Dataset& dataset, DeviceRows& points)
    : chunks_(chunks),
      points_(points),
      frame_(dataset, false),
      padded_(EncodedRows::padded_cols(dataset.cols())),
      encoded_(chunks, ElementType::float32, stored_cols(dataset.cols())),
      norms_(chunks, ElementType::float32),
      bytes_(chunks, ElementType::uint8, padded_),
      steps_(chunks, ElementType::float32),
      residuals_(chunks, ElementType::float32) {}

Footprint DeviceScreen::footprint(int64_t cols, int64_t k, bool bytes) {
  const int64_t stored = stored_cols(cols), centers = round_up(k, kMaxPanel);
  const int64_t in_floats = (stored + 1) * kBytes<float>, origin = cols * kBytes<double>;
  const Footprint floats{.kept = in_floats, .fixed = centers * in_floats + origin, .widest = stored * kBytes<float>};
  if (!bytes) return floats;
  const int64_t in_bytes = EncodedRows::row_bytes(cols, ElementType::uint8), zero = stored * kBytes<int32_t>;
  // The scratch is for the temporaries of quantize_rows.
  return floats + Footprint{.kept = in_bytes, .scratch = kBytes<float, float>, .fixed = centers * in_bytes + zero};
}

kernels::PanelRun DeviceScreen::pack(const Matrix<double>& centers, Panels::Layout layout, Panels& room) const {
  Context& context = chunks_.context();
  room.reset(layout, centers.rows, centers.cols, frame_.slack(), 1 - frame_.slack());
  Encoder(context.target(), frame_, Rows(centers)).pack(context, 0, centers.rows, {}, room);
  return room.run(0, centers.rows);
}

void DeviceScreen::set_centers(const Matrix<double>& centers, ScreenKind kind) {
  if (is_wide(kind)) {
    Panels panels;
    const kernels::PanelRun run =
        pack(centers, Panels::Layout::of(Kernel<kernels::NearestWide>(chunks_.target(), type_of(kind))), panels);
    const bool bytes = kind == ScreenKind::bytes;
    (bytes ? byte_centers_ : float_centers_) = (bytes ? byte_room_ : float_room_).upload(chunks_.device(), run);
    return;
  }
  const Kernel<kernels::NearestNarrow> kernel(chunks_.target(), ElementType::float32, narrow_variant(kind));
  const NarrowCenters packed(chunks_.context().target(), as_array(centers), frame_.centering(ElementType::float64),
                             frame_.slack(), kind == ScreenKind::products, kernel.parameter("panel"));
  narrow_centers_ = float_room_.upload(chunks_.device(), packed.run(0, centers.rows));
}

const DeviceArray& DeviceScreen::encoded(const Block& chunk, bool transposed, const ChunkedArray::Fill& fill) {
  if (std::exchange(transposed_, transposed) != transposed) encoded_.invalidate();
  return encoded_.load(chunk, fill);
}

kernels::ListedRows DeviceScreen::float_rows(const Block& chunk, const Array& list) {
  const int64_t rows = chunk.size, cols = points_.cols();
  const Array norms = room_in(norms_, chunk).first(rows);
  const DeviceArray& values = encoded(chunk, false, [&](const DeviceArray& array) {
    Array bits = array.all();
    bits.type = ElementType::int32;
    if (cols < padded_) chunks_.fill(bits, 0);
    Kernel<kernels::CenterRows>(chunks_.target(), points_.type())(
        {points_.load(chunk), frame_.centering(points_.type()), array.view({{cols}, {rows, padded_}}), norms});
  });
  // Steps and residuals are not read, so any arrays of their type will do.
  return {values.matrix(rows, padded_), list, norms, norms, norms};
}

kernels::ListedRows DeviceScreen::byte_rows(const Block& chunk, const Array& list, const Found& scratch) {
  const int64_t rows = chunk.size;
  const kernels::ListedRows floats = float_rows(chunk, list);
  const Array steps = room_in(steps_, chunk).first(rows), residuals = room_in(residuals_, chunk).first(rows);
  const DeviceArray& bytes = bytes_.load(chunk, [&](const DeviceArray& array) {
    Kernel<kernels::QuantizeRows>(chunks_.target(), ElementType::float32)({.rows = floats.rows,
                                                                           .zero = std::vector<int32_t>(padded_, 128),
                                                                           .bytes = array.matrix(rows, padded_),
                                                                           .lengths = scratch.upper.first(rows),
                                                                           .steps = steps,
                                                                           .residuals = residuals,
                                                                           .offsets = scratch.position.first(rows)});
  });
  return {bytes.matrix(rows, padded_), list, floats.row_norms, steps, residuals};
}

/// The rows that fill up the last tile hold whatever the memory held, and their results are not used.
Array DeviceScreen::columns(const Block& chunk) {
  const int64_t rows = chunks_.padded(chunk), cols = points_.cols();
  const auto transpose = [&](const DeviceArray& array) {
    Kernel<kernels::ToColumns>(chunks_.target(), points_.type(), "float32")(
        {points_.load(chunk), frame_.centering(points_.type()), array.view({{chunk.size}, {cols, rows}})});
  };
  return encoded(chunk, true, transpose).matrix(cols, rows);
}

void DeviceScreen::nearest(const Block& chunk, ScreenKind kind, const Array& list, const Found& out) {
  if (!is_wide(kind)) {
    return Kernel<kernels::NearestNarrow>(chunks_.target(), ElementType::float32, narrow_variant(kind))(
        {columns(chunk), *narrow_centers_, frame_.rounding(), out.first(chunks_.padded(chunk))});
  }
  const bool bytes = kind == ScreenKind::bytes;
  Kernel<kernels::NearestWide>(chunks_.target(), type_of(kind))(
      {bytes ? byte_rows(chunk, list, out) : float_rows(chunk, list), bytes ? *byte_centers_ : *float_centers_,
       frame_.rounding(), out.first(list.cols())});
}

}  // namespace nearkit::detail
