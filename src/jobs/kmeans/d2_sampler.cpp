#include "jobs/kmeans/d2_sampler.h"

#include <numeric>
#include <utility>

#include "data/random.h"

namespace nearkit::detail {
namespace {

/// The first position whose running sum is above the point, which is never one of weight 0.
int64_t position_of(const int64_t* running, int64_t count, int64_t point) {
  return std::upper_bound(running, running + count, point) - running;
}

/// The kernel takes whole blocks of its own, which does not pay for a short list.
void add_running(const BlockScan<int64_t>& kernel, const int64_t* values, int64_t count, int64_t* running) {
  if (count > kScanBlock / 2) return kernel.scan(values, count, running);
  std::partial_sum(values, values + count, running);
}

}  // namespace

double sampling_scale(Ranks& ranks, Range own, const Dataset& dataset) {
  for (const Range& range : ranks.gather(own)) own.include(range);
  const int bits = std::min(50, 62 - static_cast<int>(std::bit_width(static_cast<uint64_t>(dataset.total_rows))));
  return std::ldexp(1.0, std::min(bits - own.top(), 1023));
}

SamplingTotals::SamplingTotals(Ranks& ranks, int64_t own_total) : own(own_total) {
  const std::vector<int64_t> each = ranks.gather(own);
  before = std::reduce(each.begin(), each.begin() + ranks.rank());
  all = std::reduce(each.begin(), each.end());
}

D2Sampler::D2Sampler(Context& context, Ranks& ranks, const Dataset& dataset, int block_rows)
    : context_(context),
      ranks_(ranks),
      dataset_(dataset),
      block_rows_(block_rows),
      blocks_(ceil_div(dataset.rows(), block_rows)),
      scan_(context.target()),
      distances_(round_up(dataset.rows(), kRowPadding)),
      totals_(round_up(blocks_, kScanBlock), 0),
      running_(totals_.capacity()),
      row_weights_(round_up(block_rows, kScanBlock), 0),
      row_running_(row_weights_.capacity()),
      weights_(context) {
  std::fill(distances() + dataset.rows(), distances() + distances_.capacity(), 0.0);
}

void D2Sampler::fill(double distance) {
  context_.for_blocks(dataset_.rows(), 64 * kMaxBlockRows,
                      [&](const Block& block, int) { std::fill_n(&distances_[block.begin], block.size, distance); });
}

void D2Sampler::recount() {
  PerWorker<Range> ranges(context_);
  PerWorker<Storage<double>> products(context_);
  context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
    double* product = products[worker].reserve(block_rows_);
    const auto weights = dataset_.weights.gather(block.begin, all_rows(block.size), weights_[worker]);
    std::transform(weights.begin(), weights.end(), &distances_[block.begin], product, std::multiplies());
    ranges[worker].include(range_of(context_.target(), Array::matrix(product, 1, block.size)));
  });
  for (int worker = 1; worker < ranges.size(); ++worker) ranges[0].include(ranges[worker]);
  recount_at(sampling_scale(ranks_, ranges[0], dataset_));
}

void D2Sampler::recount_at(double scale) {
  scale_ = scale;
  context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
    const auto weights = dataset_.weights.gather(block.begin, all_rows(block.size), weights_[worker]);
    int64_t total = 0;
    for (int i = 0; i < block.size; ++i) total += sampling_weight(distances_[block.begin + i], weights[i]);
    totals_[block.index] = total;
  });
  add_up();
}

void D2Sampler::set_totals(std::span<const int64_t> totals) {
  std::ranges::copy(totals, totals_.data());
  add_up();
}

void D2Sampler::add_up() {
  scanned_block_ = -1;
  add_running(scan_, totals_.data(), blocks_, running_.data());
  ranks_totals_ = {ranks_, blocks_ > 0 ? running_[blocks_ - 1] : 0};
}

int64_t D2Sampler::draw(uint64_t bits, const std::function<void(const Block&)>& refresh) {
  const int64_t point = scale_draw(bits, total()) - ranks_totals_.before;
  if (point < 0 || point >= own_total()) return -1;
  const Block block = block_at(position_of(running_.data(), blocks_, point), dataset_.rows(), block_rows_);
  if (std::exchange(scanned_block_, block.index) != block.index) {
    if (refresh) refresh(block);
    const std::span<const double> weights = dataset_.weights.gather(block.begin, all_rows(block.size), weights_[0]);
    for (int i = 0; i < block.size; ++i) row_weights_[i] = sampling_weight(distances_[block.begin + i], weights[i]);
    add_running(scan_, row_weights_.data(), block.size, row_running_.data());
  }
  const int64_t before = running_[block.index] - totals_[block.index];
  return block.begin + position_of(row_running_.data(), block.size, point - before);
}

}  // namespace nearkit::detail
