#include "search/host/encoder.h"

#include "runtime/tuning.h"

namespace nearkit::detail {

Encoder::Encoder(Target target, const Frame& frame, const Rows& rows, Indices zero, int64_t cols)
    : frame_(frame),
      rows_(rows),
      cols_(cols > 0 ? cols : rows.cols()),
      padded_(EncodedRows::padded_cols(cols_)),
      tile_rows_(std::max<int64_t>(target.tuning().encoded_values / padded_, 1)),
      zero_(padded_, 128),
      center_(target, rows.type()),
      quantize_(target, ElementType::float32) {
  std::ranges::copy(zero, zero_.begin());
}

template <class F>
void Encoder::for_each_tile(int64_t begin, Indices picks, Scratch& scratch, const F& f) const {
  for (int64_t first = 0; first < std::ssize(picks); first += tile_rows_) {
    const Indices part = picks.subspan(first, std::min(tile_rows_, std::ssize(picks) - first));
    Array tile = rows_.gather(begin, part, scratch.rows);
    tile.dims[0].extent = cols_;
    f(tile, first);
  }
}

void Encoder::center(const Array& tile, float* values, float* norms) const {
  center_({tile, frame_.centering(tile.type), Array::matrix(values, tile.rows(), tile.cols(), padded_),
           std::span(norms, tile.rows())});
}

void Encoder::to_norms(int64_t begin, Indices picks, float* norms, Scratch& scratch) const {
  float* centered = scratch.centered.reserve(tile_rows_ * padded_, 0.0F);
  for_each_tile(begin, picks, scratch,
                [&](const Array& tile, int64_t first) { center(tile, centered, norms + first); });
}

void Encoder::encode(ElementType type, int64_t begin, Indices picks, EncodedRows& out, int64_t at,
                     Scratch& scratch) const {
  for_each_tile(begin, picks, scratch, [&](const Array& tile, int64_t first) {
    const int64_t count = tile.rows(), row = at + first;
    if (type == ElementType::float32)
      return center(tile, reinterpret_cast<float*>(out.values.data()) + row * padded_, &out.norms[row]);
    float* centered = scratch.centered.reserve(tile_rows_ * padded_, 0.0F);
    center(tile, centered, &out.norms[row]);
    quantize_(
        {.rows = Array::matrix(centered, count, padded_),
         .zero = zero_,
         .bytes = Array(&out.values[row * padded_], type, {{padded_}, {count, padded_}}),
         .lengths = std::span(out.lengths.capacity() > 0 ? &out.lengths[row] : scratch.lengths.reserve(count), count),
         .steps = std::span(&out.steps[row], count),
         .residuals = std::span(&out.residuals[row], count),
         .offsets = std::span(out.offsets.capacity() > 0 ? &out.offsets[row] : scratch.offsets.reserve(count), count)});
  });
}

void Encoder::pack(Context& context, int64_t begin, int64_t count, Indices order, Panels& panels,
                   int64_t packed) const {
  constexpr int64_t kValuesPerTask = 16384;
  const int64_t size = panels.layout().panel;
  const ElementType type = panels.layout().depth > 1 ? ElementType::uint8 : ElementType::float32;
  PerWorker<std::pair<Scratch, EncodedRows>> workers(context);
  context.for_blocks(count, static_cast<int>(round_up(ceil_div(kValuesPerTask, rows_.cols()), size)),
                     [&](const Block& block, int worker) {
                       auto& [scratch, encoded] = workers[worker];
                       encoded.reserve(size, padded_ * element_size(type));
                       encoded.lengths.reserve(size);
                       encoded.offsets.reserve(size);
                       for (int64_t at = block.begin; at < block.begin + block.size; at += size) {
                         const int64_t rows = std::min(size, count - at);
                         encode(type, order.empty() ? begin + at : begin,
                                order.empty() ? all_rows(rows) : order.subspan(at, rows), encoded, 0, scratch);
                         panels.pack(encoded, rows, (packed + at) / size);
                       }
                     });
}

}  // namespace nearkit::detail
