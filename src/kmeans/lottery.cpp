#include "kmeans/lottery.h"

#include "kmeans/random.h"

namespace nearkit::detail {
namespace {

/// The first position whose running sum is above the ticket, which is never one without tickets.
int64_t holder(const int64_t* running, int64_t count, int64_t ticket) {
  return std::upper_bound(running, running + count, ticket) - running;
}

}  // namespace

Lottery::Lottery(Context& context, const Dataset& dataset, int block_rows)
    : context_(context),
      dataset_(dataset),
      block_rows_(block_rows),
      blocks_(ceil_div(dataset.rows(), block_rows)),
      scanner_(context.target()),
      distances_(round_up(dataset.rows(), kRowPadding)),
      totals_(round_up(blocks_, kScanBlock), 0),
      running_(totals_.capacity()),
      row_tickets_(round_up(block_rows, kScanBlock), 0),
      row_running_(row_tickets_.capacity()),
      weights_(context) {
  std::fill(distances() + dataset.rows(), distances() + distances_.capacity(), 0.0);
}

void Lottery::fill(double distance) {
  context_.for_blocks(dataset_.rows(), 64 * kMaxBlockRows,
                      [&](const Block& block, int) { std::fill_n(&distances_[block.begin], block.size, distance); });
}

void Lottery::recount() {
  const auto weights_of = [&](const Block& block, int worker) {
    return dataset_.weights.gather(block.begin, all_rows(block.size), weights_[worker]);
  };
  PerWorker<Range> ranges(context_);
  PerWorker<Storage<double>> products(context_);
  context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
    double* product = products[worker].reserve(block_rows_);
    const std::span<const double> weights = weights_of(block, worker);
    std::transform(weights.begin(), weights.end(), &distances_[block.begin], product, std::multiplies());
    ranges[worker].include(range_of(context_.target(), Array::matrix(product, 1, block.size)));
  });
  for (int worker = 1; worker < ranges.size(); ++worker) ranges[0].include(ranges[worker]);

  const int bits = std::min(50, 62 - static_cast<int>(std::bit_width(static_cast<uint64_t>(dataset_.rows()))));
  scale_ = std::ldexp(1.0, std::min(bits - ranges[0].top(), 1023));
  context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
    const std::span<const double> weights = weights_of(block, worker);
    int64_t total = 0;
    for (int i = 0; i < block.size; ++i) total += tickets(distances_[block.begin + i], weights[i]);
    totals_[block.index] = total;
  });
  scanner_.scan(totals_.data(), blocks_, running_.data());
}

void Lottery::set_totals(std::span<const int64_t> totals) {
  std::ranges::copy(totals, totals_.data());
  scanner_.scan(totals_.data(), blocks_, running_.data());
}

int64_t Lottery::tickets_of(int64_t row, const std::function<void(const Block&)>& refresh) {
  if (refresh) refresh(block_at(row / block_rows_, dataset_.rows(), block_rows_));
  return tickets(distances_[row], dataset_.weights.gather(row, all_rows(1), weights_[0])[0]);
}

int64_t Lottery::draw(uint64_t bits, const std::function<void(const Block&)>& refresh) {
  const int64_t ticket = scale_draw(bits, total());
  const Block block = block_at(holder(running_.data(), blocks_, ticket), dataset_.rows(), block_rows_);
  if (refresh) refresh(block);
  const std::span<const double> weights = dataset_.weights.gather(block.begin, all_rows(block.size), weights_[0]);
  for (int i = 0; i < block.size; ++i) row_tickets_[i] = tickets(distances_[block.begin + i], weights[i]);
  scanner_.scan(row_tickets_.data(), block.size, row_running_.data());
  const int64_t before = running_[block.index] - totals_[block.index];
  // A device that rounds otherwise can count a few more tickets in a block than the host finds there.
  return block.begin +
         holder(row_running_.data(), block.size, std::min(ticket - before, row_running_[block.size - 1] - 1));
}

}  // namespace nearkit::detail
