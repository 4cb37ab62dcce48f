#include "search/pairs/centers.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using namespace kernels;

template <class T>
DeviceArray upload_origins(Queue& queue, std::span<const Frame> frames) {
  std::vector<T> all;
  for (const Frame& frame : frames) {
    const Array origin = frame.centering(element_type_of<T>()).origin;
    std::copy_n(static_cast<const T*>(origin.data), origin.cols(), std::back_inserter(all));
  }
  return {queue, all};
}

}  // namespace

DeviceFrame::DeviceFrame(Queue& queue, std::span<const Frame> frames)
    : problems(static_cast<int32_t>(frames.size())),
      scale(frames[0].scale()),
      slack(frames[0].slack()),
      margin(frames[0].margin()),
      clamped_from(frames[0].clamped_from()),
      origins_(std::make_shared<std::array<DeviceArray, 2>>(
          std::array{upload_origins<float>(queue, frames), upload_origins<double>(queue, frames)})) {}

void DeviceFrame::apply(Target target, const Points& points, const Array& values) const {
  const auto& [in_float32, in_float64] = *origins_;
  const Array origin = (points.rows.type == float64 || points.lengths ? in_float64 : in_float32).all();
  // The origins also stand in for the arguments that are not read.
  Kernel<FrameRows>(target, points.rows.type,
                    points.lengths ? "unit" : "")({points.rows,
                                                   points.index.value_or(in_float32.view_as(int32, {{1}})),
                                                   int32_t{points.index.has_value()},
                                                   points.lengths.value_or(in_float64.all()),
                                                   {origin, scale, Frame::kLimit / scale},
                                                   values});
}

void DeviceFrame::keep() const { std::ranges::for_each(*origins_, &DeviceArray::keep); }

CenterRun CenterRun::part(int64_t begin, int64_t size) const {
  if (bytes.rank == 0) return {size, floats.part(1, begin, size), {}, {}, {}};
  const int64_t padded = round_up(size, kPanelCenters);
  return {size, {}, bytes.part(2, begin / kCenterGroup, padded / kCenterGroup), terms.part(0, begin, padded), extremes};
}

FramedCenters::FramedCenters(Queue& queue, int64_t most, int64_t cols, bool bytes, int64_t problems)
    : cols_(round_up(cols, kQuadCols)), floats_(queue, float32, problems * most * cols_) {
  if (!bytes) return;
  const int64_t padded = problems * round_up(most, kPanelCenters);
  bytes_ = {queue, int8, padded * round_up(cols, kSlabCols)};
  terms_ = {queue, float32, padded * kPackedTerms};
  extremes_ = {queue, float32, 2};
}

void FramedCenters::pack(Target target, const DeviceFrame& frame, const Points& points) {
  run_.count = points.count() / frame.problems;
  run_.floats = floats_.matrix(points.count(), cols_);
  frame.apply(target, points, run_.floats);
  if (bytes_.size() == 0) return;
  const int64_t padded = frame.problems * round_up(run_.count, kPanelCenters);
  run_.bytes = packed_view(bytes_, int8, padded, cols_, kCenterGroup);
  run_.terms = terms_.matrix(kPackedTerms, padded);
  run_.extremes = extremes_.all();
  Kernel<PackCenters>(target, float32)({run_.floats, frame.slack, frame.problems, run_.terms,
                                        packed_view(bytes_, int32, padded, cols_, kCenterGroup), run_.extremes});
}

void FramedCenters::keep() {
  for (DeviceArray* array : {&floats_, &bytes_, &terms_, &extremes_}) array->keep();
}

Array packed_view(const DeviceArray& bytes, ElementType type, int64_t rows, int64_t cols, int64_t group) {
  const int64_t size = group * kSlabCols / element_size(type), slabs = ceil_div(cols, kSlabCols);
  return bytes.view_as(type, {{size}, {slabs, size}, {rows / group, slabs * size}});
}

}  // namespace nearkit::detail
