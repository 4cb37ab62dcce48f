#include "data/range.h"

#include <bit>
#include <limits>
#include <utility>

#include "kernels/prepare.h"
#include "runtime/device/array.h"

namespace nearkit::detail {

Range range_of(Target target, Array values) {
  if (std::exchange(values.rank, 2) == 1) values.dims[1] = {1, values.cols()};
  if (values.dims[1].stride == values.cols()) values.dims = {{{values.cols() * values.rows()}, {1}}};
  std::array<int64_t, 2> found{};
  const Kernel<kernels::ValueRange> kernel(target, values.type);
  if (target.queue == nullptr) {
    kernel({values, Array(found.data(), {}), Array(&found[1], {})});
  } else {
    // Side by side, for one download.
    const DeviceArray both(*target.queue, ElementType::int64, 2), second(*target.queue, ElementType::int64, 1);
    kernel({values, both.view({}), second.view({})});
    target.queue->copy(second.all(), both.part(1, 1));
    both.download(found.data(), 2);
  }
  const auto [largest, finest] = found;
  if (largest == 0) return {};

  const auto decode = [&](int64_t bits) {
    return values.type == ElementType::float64 ? std::bit_cast<double>(bits)
                                               : std::bit_cast<float>(static_cast<int32_t>(bits));
  };
  if (!std::isfinite(decode(largest))) return {std::numeric_limits<double>::infinity()};
  return {decode(largest), std::ilogb(decode(finest + 1))};
}

}  // namespace nearkit::detail
