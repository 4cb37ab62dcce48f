#include "search/pairs/screen.h"

#include "data/distances.h"
#include "kernels/panels.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using namespace kernels;

/// So few centers do not repay packing the rows.
constexpr int64_t kFewCenters = 4;

DeviceArray uploaded(Queue& queue, const Array& values) {
  DeviceArray copy(queue, values.type, values.cols());
  copy.upload(values.data, copy.size());
  return copy;
}

}  // namespace

bool PairScreen::takes_bytes(int64_t cols, int64_t most_centers, const Methods& methods) {
  if (cols > kMaxByteCols) return false;
  return methods.screen ? methods.screen == ScreenKind::bytes
                        : methods.bytes.value_or(cols > kNarrowCols && most_centers > kFewCenters);
}

Footprint PairScreen::footprint(int64_t cols, int64_t most_centers, bool bytes) {
  const int64_t framed = round_up(cols, kQuadCols) * kBytes<float>;
  const Footprint floats{.kept = framed,
                         .scratch = kBytes<float, float>,
                         .fixed = most_centers * framed + cols * kBytes<float, double>,
                         .widest = framed};
  if (!bytes) return floats;
  const int64_t packed = round_up(cols, kSlabCols) + kPackedTerms * kBytes<float>;
  // The scratch is the temporary of guess_bytes.
  return floats + Footprint{.kept = packed,
                            .scratch = 4 * kBytes<float, int32_t>,
                            .fixed = round_up(most_centers, kPanelCenters) * packed + kBytes<float, float>,
                            .multiple = kPanelCenters};
}

PairScreen::PairScreen(const Chunks& chunks, const Dataset& dataset, DeviceRows& rows, int64_t most_centers, bool bytes)
    : chunks_(chunks),
      rows_(rows),
      frame_(dataset, dataset.cols() <= kMaxByteCols),
      bytes_(bytes),
      cols_(round_up(dataset.cols(), kQuadCols)),
      slabs_(ceil_div(cols_, kSlabCols)),
      origin32_(uploaded(chunks.queue(), frame_.centering(float32).origin)),
      origin64_(uploaded(chunks.queue(), frame_.centering(float64).origin)),
      limits_(chunks.scratch(float32)),
      framed_(chunks, float32, cols_),
      packed_(chunks, int8, slabs_ * kSlabCols),
      terms_(chunks, float32, kPackedTerms),
      centers_(chunks.queue(), float32, most_centers * cols_) {
  if (!bytes) return;
  const int64_t padded = round_up(most_centers, kPanelCenters);
  packed_centers_ = {chunks.queue(), int8, padded * slabs_ * kSlabCols};
  center_terms_ = {chunks.queue(), float32, padded * kPackedTerms};
  extremes_ = {chunks.queue(), float32, 2};
}

void PairScreen::frame(const Array& points, const Array& values) const {
  Centering centering = frame_.centering(points.type);
  centering.origin = (points.type == float64 ? origin64_ : origin32_).all();
  Kernel<FrameRows>(chunks_.target(), points.type)({points, centering, values});
}

Array PairScreen::packed_view(const DeviceArray& bytes, ElementType type, int64_t rows, int64_t group) const {
  const int64_t size = group * kSlabCols / element_size(type);
  return bytes.view_as(type, {{size}, {slabs_, size}, {rows / group, slabs_ * size}});
}

void PairScreen::set_centers(const Array& centers) {
  center_count_ = centers.rows();
  frame(centers, framed_centers());
  if (!bytes_) return;
  const int64_t padded = round_up(center_count_, kPanelCenters);
  Kernel<PackCenters>(chunks_.target(),
                      float32)({framed_centers(), frame_.slack(), center_terms_.matrix(kPackedTerms, padded),
                                packed_view(packed_centers_, int32, padded, kCenterGroup), extremes_.all()});
}

Array PairScreen::framed(const Block& chunk) {
  const auto fill = [&](const DeviceArray& to) { frame(rows_.points(chunk), to.matrix(chunk.size, cols_)); };
  return framed_.load(chunk, fill).matrix(chunk.size, cols_);
}

PackedPairs PairScreen::packed(const Block& chunk) {
  const int64_t rows = chunks_.padded(chunk), centers = round_up(center_count_, kPanelCenters);
  const Array terms = terms_.load(chunk, [](const DeviceArray&) {}).matrix(kPackedTerms, rows);
  const DeviceArray& bytes = packed_.load(chunk, [&](const DeviceArray& to) {
    Kernel<PackRows>(chunks_.target(),
                     float32)({framed(chunk), frame_.slack(), terms, packed_view(to, int32, rows, kRowGroup)});
  });
  return {packed_view(bytes, int8, rows, kRowGroup), terms, packed_view(packed_centers_, int8, centers, kCenterGroup),
          center_terms_.matrix(kPackedTerms, centers)};
}

void PairScreen::guess(const Block& chunk, const Array& labels) {
  bytes_ ? Kernel<GuessBytes>(chunks_.target(), int8)({packed(chunk), labels})
         : Kernel<GuessFloats>(chunks_.target(), float32)({framed(chunk), framed_centers(), labels});
}

void PairScreen::limit_by_labels(const Block& chunk, const Array& labels) {
  const DeviceArray lower = chunks_.scratch(float32);
  refine(chunk, {0, chunks_.all_rows(chunk), labels, lower.first(chunk.size), limits(chunk), {}});
}

void PairScreen::limit_by_squares(const Array& squares) const {
  Kernel<FrameLimits>(chunks_.target(),
                      float64)({squares, frame_.scale(), frame_.margin(), limits_.first(squares.cols())});
}

void PairScreen::mark(const Block& chunk, PairList& list) {
  Array marks = list.begin(chunk, center_count_);
  if (!bytes_) {
    return Kernel<MarkFloats>(chunks_.target(),
                              float32)({framed(chunk), framed_centers(), limits(chunk), frame_.rounding(), marks});
  }
  const auto [panels, rows] = marks.dims[1];
  marks.type = uint16;
  marks.rank = 3;
  marks.dims = {{{32}, {rows / 8, 32}, {panels, 4 * rows}}};
  Kernel<MarkBytes>(chunks_.target(), int8)({packed(chunk), extremes_.all(), limits(chunk), frame_.rounding(), marks});
}

void PairScreen::refine(const Block& chunk, const Pairs& pairs) {
  Kernel<RefinePairs>(chunks_.target(), float32,
                      order_variant(cols_))({framed(chunk), pairs.rows, framed_centers(), pairs.centers,
                                             frame_.rounding(), frame_.clamped_from(), pairs.lower, pairs.upper});
}

}  // namespace nearkit::detail
