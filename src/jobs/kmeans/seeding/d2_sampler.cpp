#include "jobs/kmeans/seeding/d2_sampler.h"

#include <numeric>

#include "data/random.h"

namespace nearkit::detail {
namespace {

/// A thread is worth this many of the rows that draws pass over.
constexpr int kTaskRows = 4096;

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

D2Sampler::D2Sampler(Context& context, Ranks& ranks, const Dataset& dataset, int block_rows, const int32_t* places)
    : context_(context),
      ranks_(ranks),
      dataset_(dataset),
      places_(places),
      block_rows_(block_rows),
      blocks_(ceil_div(dataset.rows(), block_rows)),
      scan_(context.target()),
      distances_(dataset.rows() + kRowPadding),
      totals_(blocks_ > kScanBlock / 2 ? round_up(blocks_, kScanBlock) : blocks_, 0),
      running_(totals_.capacity()),
      workers_(context) {
  std::fill_n(distances() + dataset.rows(), kRowPadding, 0.0);
}

void D2Sampler::fill(double distance) {
  filled_ = true;
  context_.for_blocks(rows(), 16 * kMaxBlockRows,
                      [&](const Block& block, int) { std::fill_n(&distances_[block.begin], block.size, distance); });
}

std::span<const double> D2Sampler::distances_of(const Block& block, Worker& worker) const {
  if (!filled_) return unit_weights(block.size);
  if (places_ == nullptr) return {&distances_[block.begin], static_cast<size_t>(block.size)};
  const std::span picked(worker.distances.reserve(block.size), block.size);
  std::transform(places_ + block.begin, places_ + block.begin + block.size, picked.begin(),
                 [all = distances()](int32_t place) { return all[place]; });
  return picked;
}

std::span<const double> D2Sampler::weights_of(const Block& block, Worker& worker) const {
  return dataset_.weights.gather(block.begin, all_rows(block.size), worker.weights);
}

void D2Sampler::recount() {
  if (!filled_) return recount_at(sampling_scale(ranks_, rows() > 0 ? dataset_.weights.range() : Range{}, dataset_));
  PerWorker<Range> ranges(context_);
  context_.for_blocks(rows(), kMaxBlockRows, [&](const Block& block, int index) {
    // Without weights, the order does not matter.
    const double* products = &distances_[block.begin];
    if (dataset_.weights.given()) {
      Worker& worker = workers_[index];
      double* room = worker.distances.reserve(block.size);
      std::ranges::transform(distances_of(block, worker), weights_of(block, worker), room, std::multiplies());
      products = room;
    }
    ranges[index].include(range_of(context_.target(), Array::matrix(products, 1, block.size)));
  });
  for (int worker = 1; worker < ranges.size(); ++worker) ranges[0].include(ranges[worker]);
  recount_at(sampling_scale(ranks_, ranges[0], dataset_));
}

void D2Sampler::recount_at(double scale) {
  scale_ = scale;
  context_.for_blocks(rows(), kMaxBlockRows / block_rows_ * block_rows_, [&](const Block& some, int worker) {
    const double* distances = distances_of(some, workers_[worker]).data();
    const double* weights = weights_of(some, workers_[worker]).data();
    int64_t* total = &totals_[some.begin / block_rows_];
    for (int first = 0; first < some.size; first += block_rows_) {
      int64_t sum = 0;
      for (int i = first, end = std::min(first + block_rows_, some.size); i < end; ++i)
        sum += sampling_weight(distances[i], weights[i], scale);
      *total++ = sum;
    }
  });
  add_up();
}

void D2Sampler::deduct(std::span<const int64_t> from_each_block) {
  std::ranges::transform(block_totals(), from_each_block, totals_.data(), std::minus());
}

void D2Sampler::add_up() { ranks_totals_ = {ranks_, std::reduce(block_totals().begin(), block_totals().end())}; }

/// A draw takes the first row whose running sum is above its point, which is never one of weight 0.
void D2Sampler::find_rows(int64_t index, Worker& worker) {
  const Block block = block_at(index, rows(), block_rows_);
  const std::span<const double> distances = distances_of(block, worker), weights = weights_of(block, worker);
  int next = 0;
  int64_t sum = 0;
  for (const Point& point : std::ranges::equal_range(points_, index, {}, &Point::block)) {
    for (; sum <= point.offset; ++next) sum += sampling_weight(distances[next], weights[next], scale_);
    draws_[point.draw] = {block.begin + next - 1, distances[next - 1], weights[next - 1]};
  }
}

std::span<const D2Sampler::Draw> D2Sampler::draw(std::span<const uint64_t> bits, const Refresh& refresh) {
  // The kernel takes whole blocks of its own, which does not pay for a short list.
  int64_t* running = running_.data();
  blocks_ > kScanBlock / 2 ? scan_.scan(totals_.data(), blocks_, running)
                           : void(std::partial_sum(totals_.data(), totals_.data() + blocks_, running));
  points_.clear();
  for (size_t i = 0; i < bits.size(); ++i) {
    const int64_t point = scale_draw(bits[i], total()) - ranks_totals_.before;
    if (point < 0 || point >= ranks_totals_.own) continue;
    const int64_t block = std::upper_bound(running, running + blocks_, point) - running;
    points_.push_back({block, point - (running[block] - totals_[block]), i});
  }
  std::ranges::sort(points_, {}, [](const Point& point) { return std::pair(point.block, point.offset); });
  drawn_blocks_.clear();
  for (const Point& point : points_) {
    if (drawn_blocks_.empty() || drawn_blocks_.back() != point.block) drawn_blocks_.push_back(point.block);
  }
  if (refresh) refresh(drawn_blocks_);
  draws_.assign(bits.size(), {});
  context_.for_blocks(std::ssize(drawn_blocks_), kTaskRows / block_rows_, [&](const Block& some, int worker) {
    for (int i = 0; i < some.size; ++i) find_rows(drawn_blocks_[some.begin + i], workers_[worker]);
  });
  return draws_;
}

}  // namespace nearkit::detail
