#include "data/range.h"

#include <bit>
#include <limits>
#include <utility>

#include "kernels/prepare.h"

namespace nearkit::detail {

Range range_of(Target target, Array values) {
  if (std::exchange(values.rank, 2) == 1) values.dims[1] = {1, values.cols()};
  if (values.dims[1].stride == values.cols()) values.dims = {{{values.cols() * values.rows()}, {1}}};
  int64_t largest = 0, finest = 0;
  Kernel<kernels::ValueRange>(target, values.type).with_transfers({values, Array(&largest, {}), Array(&finest, {})});
  if (largest == 0) return {};

  const auto decode = [&](int64_t bits) {
    return values.type == ElementType::float64 ? std::bit_cast<double>(bits)
                                               : std::bit_cast<float>(static_cast<int32_t>(bits));
  };
  if (!std::isfinite(decode(largest))) return {std::numeric_limits<double>::infinity()};
  return {decode(largest), std::ilogb(decode(finest + 1))};
}

}  // namespace nearkit::detail
