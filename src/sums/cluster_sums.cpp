#include "sums/cluster_sums.h"

#include <cstring>
#include <utility>

namespace nearkit::detail {
namespace {

/// Small sums get a copy for each thread. Larger ones are split among the threads by label.
constexpr int64_t kPrivateBytes = 256 << 10, kAllPrivateBytes = 16 << 20;

/// A block of work is about this many bytes of rows.
constexpr int64_t kBlockBytes = 1 << 20;

Grid sum_grid(const Summands& in) {
  // A weighted term is up to four exact products.
  return {in.range, in.weights.range().finest, in.total_rows * (in.weights.given() ? 4 : 1)};
}

Grid weight_grid(const Summands& in) { return {in.weights.range(), 0, in.total_rows}; }

}  // namespace

ClusterSums::ClusterSums(Context& context, const Summands& summands, int64_t k)
    : context_(context),
      in_(summands),
      k_(k),
      grid_(sum_grid(summands)),
      weight_grid_(weight_grid(summands)),
      add_rows_(table::aggregate, context.target(), summands.rows.type(), summands.weights.given() ? "weighted" : ""),
      add_weights_(table::aggregate, context.target(), ElementType::float64),
      quotients_(table::quotients, context.target(), ElementType::int64),
      private_copies_(bytes(summands, k) <= std::min(kPrivateBytes, kAllPrivateBytes / context.workers())),
      workers_(context) {
  allocate(total_);
}

int64_t ClusterSums::bytes(const Summands& summands, int64_t k) {
  return k * 8 * (sum_grid(summands).limbs() * summands.rows.cols() + weight_grid(summands).limbs() + 3);
}

void ClusterSums::allocate(Accumulators& accumulators) const {
  accumulators.sums.reserve(k_ * grid_.limbs() * in_.rows.cols(), 0);
  accumulators.weights.reserve(k_ * weight_grid_.limbs(), 0);
  accumulators.counts.reserve(k_, 0);
  accumulators.unused_counts.reserve(k_, 0);
  accumulators.touched.reserve(k_, 0);
}

Array ClusterSums::sums_array(const Accumulators& accumulators) const {
  const int64_t cols = in_.rows.cols();
  return {accumulators.sums.data(), {{cols}, {grid_.limbs(), cols}, {k_, grid_.limbs() * cols}}};
}

Array ClusterSums::weights_array(const Accumulators& accumulators) const {
  return {accumulators.weights.data(), {{1}, {weight_grid_.limbs()}, {k_, weight_grid_.limbs()}}};
}

void ClusterSums::add_rows(int64_t begin, Picks rows, const int32_t* labels, const int32_t* times, Accumulators& into,
                           Worker& worker) const {
  if (rows.empty()) return;
  const std::span<const double> weights = in_.weights.gather(begin, rows, worker.weights);
  const auto label_count = static_cast<int32_t>(k_);
  in_.rows.visit(begin, rows, worker.rows, [&](const Array& tile, Picks index, size_t first) {
    add_rows_(tile, index, Picks(labels + first, index.size()), Picks(times + first, index.size()),
              weights.subspan(first, index.size()), grid_.units, grid_.factor(), label_count, sums_array(into),
              Array::vector(into.counts.data(), k_));
  });
  if (!in_.weights.given()) return;
  add_weights_(Array::matrix(weights.data(), std::ssize(rows), 1), all_rows(std::ssize(rows)),
               Picks(labels, rows.size()), Picks(times, rows.size()), weights, weight_grid_.units, 1.0, label_count,
               weights_array(into), Array::vector(into.unused_counts.data(), k_));
}

/// Does the block's moves into and out of a range of labels. Returns the rows that changed label, in range or not.
Picks ClusterSums::move_rows(const Block& block, int32_t first_label, int32_t end_label, Accumulators& into,
                             Worker& worker) const {
  const int32_t* labels = labels_ + block.begin;
  const int32_t* previous = previous_ == nullptr ? nullptr : previous_ + block.begin;
  const int32_t* times = in_.times == nullptr ? ones(block.size).data() : in_.times + block.begin;
  if (previous == nullptr && end_label - first_label == k_) {
    worker.moved += block.size;
    add_rows(block.begin, all_rows(block.size), labels, times, into, worker);
    return all_rows(block.size);
  }

  // Each list has room for one entry that is written and then not counted.
  const int64_t room = kMaxBlockRows + 1;
  int32_t* list = worker.entries.reserve(4 * room);
  int32_t *rows = list + room, *to = rows + room, *signed_times = to + room;
  const Picks moved = previous == nullptr
                          ? all_rows(block.size)
                          : list_rows(block.size, list, [&](int i) { return labels[i] != previous[i]; });
  for (const auto& [side, sign] : {std::pair(labels, 1), std::pair(previous, -1)}) {
    if (side == nullptr) continue;
    size_t size = 0;
    for (const int32_t row : moved) {
      const int32_t label = side[row];
      rows[size] = row;
      to[size] = label;
      signed_times[size] = sign * times[row];
      size += static_cast<uint32_t>(label - first_label) < static_cast<uint32_t>(end_label - first_label) ? 1 : 0;
    }
    uint8_t* touched = into.touched.data();
    for (const int32_t label : Picks(to, size)) {
      if (touched[label] == 0) touched[label] = 1;
    }
    add_rows(block.begin, {rows, size}, to, signed_times, into, worker);
    if (sign > 0) worker.moved += static_cast<int64_t>(size);
  }
  return moved;
}

void ClusterSums::merge(Accumulators& own) {
  const auto drain = [](Storage<int64_t>& from, Storage<int64_t>& to) {
    for (int64_t i = 0, size = from.capacity(); i < size; ++i) to[i] += std::exchange(from[i], 0);
  };
  drain(own.sums, total_.sums);
  drain(own.weights, total_.weights);
  drain(own.counts, total_.counts);
  for (int64_t i = 0; i < own.touched.capacity(); ++i) total_.touched[i] |= std::exchange(own.touched[i], 0);
}

int ClusterSums::block_rows() const {
  const int64_t row_bytes = in_.rows.cols() * element_size(in_.rows.type());
  return static_cast<int>(std::clamp<int64_t>(kBlockBytes / row_bytes, 1, kMaxBlockRows));
}

void ClusterSums::begin_update(const int32_t* labels, int32_t* previous) {
  labels_ = labels;
  previous_ = previous;
  offered_ = false;
  std::fill_n(total_.touched.data(), k_, previous == nullptr ? 1 : 0);
}

void ClusterSums::offer(const Block& block, int index) {
  if (!private_copies_) return;
  if (!offered_) offered_ = true;
  Worker& worker = workers_[index];
  if (index != 0) allocate(worker.own);
  const Picks moved = move_rows(block, 0, static_cast<int32_t>(k_), index == 0 ? total_ : worker.own, worker);
  if (previous_ == nullptr) return;
  for (const int32_t row : moved) previous_[block.begin + row] = labels_[block.begin + row];
}

void ClusterSums::move_by_label() {
  // In stretches of rows, so that progress is reported and the labels stay in cache.
  const int64_t rows = in_.rows.count(), parts = std::min<int64_t>(context_.workers(), k_);
  const int64_t blocks = ceil_div(rows, block_rows()), stretch = 64 * parts;
  for (int64_t from = 0; from < blocks; from += stretch) {
    context_.parallel(parts, [&](int64_t part, int worker) {
      for (int64_t block = from; block < std::min(blocks, from + stretch); ++block) {
        move_rows(block_at(block, rows, block_rows()), static_cast<int32_t>(k_ * part / parts),
                  static_cast<int32_t>(k_ * (part + 1) / parts), total_, workers_[worker]);
      }
    });
  }
  if (previous_ == nullptr) return;
  context_.for_blocks(rows, 32 * kMaxBlockRows, [&](const Block& block, int) {
    std::copy_n(labels_ + block.begin, block.size, previous_ + block.begin);
  });
}

int64_t ClusterSums::finish_update() {
  if (!private_copies_) {
    move_by_label();
  } else if (!offered_) {
    context_.for_blocks(in_.rows.count(), block_rows(), [&](const Block& block, int worker) { offer(block, worker); });
  }
  int64_t moved = 0;
  for (int index = 0; index < workers_.size(); ++index) {
    merge(workers_[index].own);
    moved += std::exchange(workers_[index].moved, 0);
  }
  return moved;
}

int64_t ClusterSums::update(const int32_t* labels, int32_t* previous) {
  begin_update(labels, previous);
  return finish_update();
}

void ClusterSums::read(Read what, Picks labels, double* weights, double* values, Storage<double>& scratch) const {
  const int64_t count = std::ssize(labels), cols = in_.rows.cols();
  double* high = scratch.reserve(count * (3 + cols));
  double *low = high + count, *zero = low + count, *unused = zero + count;
  std::fill_n(low, 2 * count, 0.0);
  if (in_.weights.given()) {
    quotients_(weights_array(total_), labels, weight_grid_.units, unit_weights(count), Array::vector(zero, count),
               Array::matrix(weights, count, 1), Array::matrix(low, count, 1));
  } else {
    for (int64_t i = 0; i < count; ++i) weights[i] = static_cast<double>(total_.counts[labels[i]]);
  }
  for (int64_t i = 0; i < count; ++i) high[i] = what == Read::means && weights[i] > 0 ? weights[i] : 1;
  quotients_(sums_array(total_), labels, grid_.units, Array::vector(high, count),
             Array::vector(what == Read::means ? low : zero, count), Array::matrix(values, count, cols),
             Array::matrix(unused, count, cols));
}

}  // namespace nearkit::detail
