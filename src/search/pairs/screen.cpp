#include "search/pairs/screen.h"

#include "data/distances.h"
#include "kernels/panels.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using namespace kernels;

/// So few centers do not repay packing the rows.
constexpr int64_t kFewCenters = 4;

}  // namespace

bool PairScreen::takes_bytes(int64_t cols, int64_t most_centers, const Methods& methods) {
  if (cols > kMaxByteCols) return false;
  return methods.screen ? methods.screen == ScreenKind::bytes
                        : methods.bytes.value_or(cols > kNarrowCols && most_centers > kFewCenters);
}

Footprint PairScreen::footprint(int64_t cols, int64_t most_centers, bool bytes, int64_t problems) {
  const int64_t framed = FramedCenters::float_bytes(cols), packed = FramedCenters::packed_bytes(cols);
  const Footprint floats{.kept = framed,
                         .scratch = kBytes<float, float>,
                         .fixed = problems * (most_centers * framed + cols * kBytes<float, double>),
                         .widest = framed};
  if (!bytes) return floats;
  // The scratch is the temporary of guess_bytes.
  return floats + Footprint{.kept = packed,
                            .scratch = 4 * kBytes<float, int32_t>,
                            .fixed = problems * round_up(most_centers, kPanelCenters) * packed + kBytes<float, float>,
                            .multiple = kPanelCenters};
}

PairScreen::PairScreen(const Chunks& chunks, DeviceFrame frame, DeviceRows& rows, int64_t most_centers, bool bytes)
    : chunks_(chunks),
      rows_(rows),
      frame_(std::move(frame)),
      bytes_(bytes),
      cols_(round_up(rows.cols(), kQuadCols)),
      limits_(chunks.scratch(float32)),
      framed_(chunks, float32, cols_),
      packed_(chunks, int8, round_up(cols_, kSlabCols)),
      terms_(chunks, float32, kPackedTerms) {
  if (most_centers > 0) own_centers_ = {chunks.queue(), most_centers, cols_, bytes, frame_.problems};
}

void PairScreen::set_centers(const Array& centers) {
  own_centers_.pack(chunks_.target(), frame_, {centers});
  use_centers(own_centers_.run());
}

Array PairScreen::framed(const Block& chunk) {
  const auto fill = [&](const DeviceArray& to) {
    frame_.apply(chunks_.target(), {rows_.points(chunk)}, to.matrix(chunk.size, cols_));
  };
  return framed_.load(chunk, fill).matrix(chunk.size, cols_);
}

PackedPairs PairScreen::packed(const Block& chunk) {
  const int64_t rows = chunks_.padded(chunk);
  const Array terms = terms_.load(chunk, [](const DeviceArray&) {}).matrix(kPackedTerms, rows);
  const DeviceArray& bytes = packed_.load(chunk, [&](const DeviceArray& to) {
    Kernel<PackRows>(chunks_.target(),
                     float32)({framed(chunk), frame_.slack, terms, packed_view(to, int32, rows, cols_, kRowGroup)});
  });
  return {packed_view(bytes, int8, rows, cols_, kRowGroup), terms, centers_.bytes, centers_.terms, frame_.problems};
}

void PairScreen::guess(const Block& chunk, const Array& labels) {
  bytes_ ? Kernel<GuessBytes>(chunks_.target(), int8)({packed(chunk), static_cast<int32_t>(centers_.count), labels})
         : Kernel<GuessFloats>(chunks_.target(), float32)({framed(chunk), centers_.floats, frame_.problems, labels});
}

void PairScreen::limit_by_labels(const Block& chunk, const Array& all_rows, const Array& labels) {
  const DeviceArray lower = chunks_.scratch(float32);
  refine(chunk, {0, all_rows, labels, lower.first(chunk.size), limits(chunk), {}});
}

void PairScreen::limit_by_squares(const Array& squares, double factor) const {
  Kernel<FrameLimits>(chunks_.target(), float64)(
      {squares, frame_.scale * std::sqrt(factor), frame_.margin, limits_.first(squares.rows())});
}

void PairScreen::mark(const Block& chunk, PairList& list) {
  Array marks = list.begin(chunk, centers_.count, frame_.problems);
  if (!bytes_) {
    return Kernel<MarkFloats>(chunks_.target(), float32)(
        {framed(chunk), centers_.floats, frame_.problems, limits(chunk), frame_.rounding(), marks});
  }
  const auto [panels, rows] = marks.dims[1];
  marks.type = uint16;
  marks.rank = 3;
  marks.dims = {{{32}, {rows / 8, 32}, {panels, 4 * rows}}};
  Kernel<MarkBytes>(chunks_.target(),
                    int8)({packed(chunk), centers_.extremes, limits(chunk), frame_.rounding(), marks});
}

void PairScreen::refine(const Block& chunk, const Pairs& pairs) {
  Kernel<RefinePairs>(chunks_.target(), float32,
                      order_variant(cols_))({framed(chunk), pairs.rows, centers_.floats, pairs.centers,
                                             frame_.rounding(), frame_.clamped_from, pairs.lower, pairs.upper});
}

}  // namespace nearkit::detail
