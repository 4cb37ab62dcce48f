#include "search/encoder.h"

#include "kernels/prepare.h"
#include "runtime/tuning.h"

namespace nearkit::detail {

Encoder::Encoder(Target target, const Frame& frame, const Rows& rows, std::span<const int32_t> zero)
    : frame_(frame),
      rows_(rows),
      zero_(zero),
      padded_(padded_cols(rows.cols())),
      tile_rows_(std::max<int64_t>(target.tuning().encoded_values / padded_, 1)),
      center_(table::center_rows, target, rows.type()),
      quantize_(table::quantize_rows, target, ElementType::float32) {}

template <class F>
void Encoder::for_each_tile(int64_t begin, Picks picks, Scratch& scratch, const F& f) const {
  for (int64_t first = 0; first < std::ssize(picks); first += tile_rows_) {
    const Picks part = picks.subspan(first, std::min(tile_rows_, std::ssize(picks) - first));
    f(rows_.gather(begin, part, scratch.rows), first);
  }
}

void Encoder::center(const Array& tile, float* values, float* norms) const {
  center_(tile, frame_.origin(tile.type), frame_.scale(), Array::matrix(values, tile.rows(), tile.cols(), padded_),
          Array::vector(norms, tile.rows()));
}

void Encoder::to_floats(int64_t begin, Picks picks, float* values, float* norms, Scratch& scratch) const {
  for_each_tile(begin, picks, scratch,
                [&](const Array& tile, int64_t first) { center(tile, values + first * padded_, norms + first); });
}

void Encoder::to_norms(int64_t begin, Picks picks, float* norms, Scratch& scratch) const {
  float* centered = scratch.centered.reserve(tile_rows_ * padded_, 0.0F);
  for_each_tile(begin, picks, scratch,
                [&](const Array& tile, int64_t first) { center(tile, centered, norms + first); });
}

void Encoder::to_bytes(int64_t begin, Picks picks, EncodedRows& out, int64_t at, Scratch& scratch) const {
  float* centered = scratch.centered.reserve(tile_rows_ * padded_, 0.0F);
  for_each_tile(begin, picks, scratch, [&](const Array& tile, int64_t first) {
    const int64_t count = tile.rows(), row = at + first;
    center(tile, centered, &out.norms[row]);
    int32_t* offsets = out.offsets.capacity() > 0 ? &out.offsets[row] : scratch.offsets.reserve(count);
    float* lengths = out.lengths.capacity() > 0 ? &out.lengths[row] : scratch.lengths.reserve(count);
    quantize_(Array::matrix(centered, count, padded_), zero_,
              Array(&out.values[row * padded_], ElementType::uint8, {{padded_}, {count, padded_}}),
              Array::vector(lengths, count), Array::vector(&out.steps[row], count),
              Array::vector(&out.residuals[row], count), Array::vector(offsets, count));
  });
}

}  // namespace nearkit::detail
