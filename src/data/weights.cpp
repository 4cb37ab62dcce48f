#include "data/weights.h"

#include "data/checks.h"
#include "data/convert.h"
#include "runtime/fault.h"

namespace nearkit::detail {

Weights::Weights(Context& context, const VectorView& weights, int64_t rows)
    : values_(context.on_host(weights.column())) {
  if (weights.size() == 0) return;
  check_size("weights", weights, rows);
  const Rows column(values_, ElementType::float64);
  unscaled_range_ = check_values(context, "weights", column);

  PerWorker<RowScratch> scratch(context);
  context.for_blocks(rows, kMaxBlockRows, [&](const Block& block, int worker) {
    const auto* values = static_cast<const double*>(column.copy(block.begin, block.size, scratch[worker]).data);
    for (int i = 0; i < block.size; ++i) {
      if (values[i] < 0) refuse({"weights", block.begin + i}, "is ", values[i], ", below 0");
    }
  });

  scale_for(unscaled_range_);
}

Weights::Weights(Context& context, const VectorView& valid) : values_(valid.column()) {
  if (valid.size() > 0) scale_for(unscaled_range_ = measure_values(context, {values_, ElementType::float64}));
}

void Weights::scale_for(const Range& all) {
  given_ = true;
  exponent_ = std::max(all.top() - 1, -1022);
  range_ = {std::ldexp(all.largest, -exponent_), std::clamp(all.finest - exponent_, -1074, 0)};
}

Weights Weights::with_values(const VectorView& values) const {
  Weights other = *this;
  other.values_ = values.column();
  return other;
}

Weights Weights::part(int64_t begin, int64_t count) const {
  Weights some = *this;
  if (given_) some.values_ = row_range(values_, begin, count);
  return some;
}

std::span<const double> Weights::gather(int64_t begin, Indices picks, Storage<double>& scratch) const {
  if (!given()) return unit_weights(std::ssize(picks));
  const std::span weights(scratch.reserve(round_up(std::ssize(picks), kRowPadding), 0.0), picks.size());
  // Consecutive rows are converted in vectors.
  picks.data() == all_rows(0).data()
      ? convert_rows(values_, begin, std::ssize(picks), ElementType::float64, weights.data())
      : convert_rows(values_, begin, picks, ElementType::float64, weights.data());
  const double factor = std::ldexp(1.0, -exponent_);
  for (double& weight : weights) weight *= factor;
  return weights;
}

}  // namespace nearkit::detail
