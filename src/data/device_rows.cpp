#include "data/device_rows.h"

#include <limits>

namespace nearkit::detail {

Rows exact_on_device(const Rows& rows, const Range& range) {
  const bool subnormal = range.finest < std::numeric_limits<float>::min_exponent - 1;
  return rows.type() == ElementType::float32 && subnormal ? Rows(rows.view(), ElementType::float64) : rows;
}

Array DeviceRows::load(const Block& chunk) {
  const auto upload = [&](const DeviceArray& array) {
    PerWorker<RowScratch> scratch(chunks_.context());
    if (rows_.in_place() && rows_.view().row_stride_bytes() == cols() * element_size(type())) {
      return array.upload(rows_.read(chunk.begin, chunk.size, scratch[0]).data, chunk.size * cols());
    }
    chunks_.context().for_blocks(chunk.size, 4 * rows_.tile_rows(), [&](const Block& part, int worker) {
      const Array tile = rows_.copy(chunk.begin + part.begin, part.size, scratch[worker]);
      array.upload(tile.data, part.size * cols(), part.begin * cols());
    });
  };
  return values_.load(chunk, upload).matrix(chunk.size, cols());
}

const DeviceArray& DeviceWeights::load(const Block& chunk) {
  if (!given()) {
    if (ones_.size() == 0) ones_ = chunks_.sequence(ElementType::float64, 1);
    return ones_;
  }
  return values_.load(chunk, [&](const DeviceArray& array) {
    if (chunk.size < chunks_.padded(chunk)) chunks_.fill(array.all(), 0);
    PerWorker<Storage<double>> scratch(chunks_.context());
    chunks_.context().for_blocks(chunk.size, kMaxBlockRows, [&](const Block& part, int worker) {
      array.upload(weights_.gather(chunk.begin + part.begin, all_rows(part.size), scratch[worker]).data(), part.size,
                   part.begin);
    });
  });
}

}  // namespace nearkit::detail
