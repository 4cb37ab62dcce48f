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

void ClusterSums::move_rows(const Block& block, const int32_t* labels, const int32_t* previous, int32_t first_label,
                            int32_t end_label, Accumulators& into, Worker& worker) const {
  labels += block.begin;
  const int32_t* times = in_.times == nullptr ? ones(block.size).data() : in_.times + block.begin;
  const auto add = [&](Picks rows, const int32_t* to, const int32_t* signed_times) {
    if (rows.empty()) return;
    const std::span<const double> weights = in_.weights.gather(block.begin, rows, worker.weights);
    const auto label_count = static_cast<int32_t>(k_);
    in_.rows.visit(block.begin, rows, worker.rows, [&](const Array& tile, Picks index, size_t first) {
      add_rows_(tile, index, Picks(to + first, index.size()), Picks(signed_times + first, index.size()),
                weights.subspan(first, index.size()), grid_.units, grid_.factor(), label_count, sums_array(into),
                Array::vector(into.counts.data(), k_));
    });
    if (in_.weights.given()) {
      add_weights_(Array::matrix(weights.data(), std::ssize(rows), 1), all_rows(std::ssize(rows)),
                   Picks(to, rows.size()), Picks(signed_times, rows.size()), weights, weight_grid_.units, 1.0,
                   label_count, weights_array(into), Array::vector(into.unused_counts.data(), k_));
    }
  };

  if (previous == nullptr && end_label - first_label == k_) {
    worker.moved += block.size;
    return add(all_rows(block.size), labels, times);
  }

  // Each list has room for one entry that is written and then not counted.
  const int64_t room = kMaxBlockRows + 1;
  int32_t* moved = worker.entries.reserve(4 * room);
  int32_t *rows = moved + room, *to = rows + room, *signed_times = to + room;
  int count = block.size;
  if (previous != nullptr) {
    previous += block.begin;
    count = 0;
    for (int i = 0; i < block.size; ++i) {
      moved[count] = i;
      count += labels[i] != previous[i] ? 1 : 0;
    }
  }
  const Picks candidates = previous == nullptr ? all_rows(count) : Picks(moved, count);
  for (const auto& [side, sign] : {std::pair(labels, 1), std::pair(previous, -1)}) {
    if (side == nullptr) continue;
    size_t size = 0;
    for (const int32_t row : candidates) {
      rows[size] = row;
      to[size] = side[row];
      signed_times[size] = sign * times[row];
      size += side[row] >= first_label && side[row] < end_label ? 1 : 0;
    }
    for (size_t i = 0; i < size; ++i) {
      if (into.touched[to[i]] == 0) into.touched[to[i]] = 1;
    }
    add({rows, size}, to, signed_times);
    if (sign > 0) worker.moved += static_cast<int64_t>(size);
  }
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

int64_t ClusterSums::update(const int32_t* labels, int32_t* previous) {
  const int64_t rows = in_.rows.count(), row_bytes = in_.rows.cols() * element_size(in_.rows.type());
  const auto block_rows = static_cast<int>(std::clamp<int64_t>(kBlockBytes / row_bytes, 1, kMaxBlockRows));
  std::fill_n(total_.touched.data(), k_, previous == nullptr ? 1 : 0);
  const auto remember = [&](const Block& block) {
    if (previous != nullptr) std::copy_n(labels + block.begin, block.size, previous + block.begin);
  };

  if (private_copies_) {
    context_.for_blocks(rows, block_rows, [&](const Block& block, int index) {
      Worker& worker = workers_[index];
      if (index != 0) allocate(worker.own);
      move_rows(block, labels, previous, 0, static_cast<int32_t>(k_), index == 0 ? total_ : worker.own, worker);
      remember(block);
    });
  } else {
    // In stretches of rows, so that progress is reported and the labels stay in cache.
    const int64_t parts = std::min<int64_t>(context_.workers(), k_), stretch = int64_t{64} * block_rows * parts;
    for (int64_t from = 0; from < rows; from += stretch) {
      const int64_t end = std::min(rows, from + stretch);
      context_.parallel(parts, [&](int64_t part, int index) {
        for (int64_t begin = from; begin < end; begin += block_rows) {
          move_rows({0, begin, static_cast<int>(std::min<int64_t>(block_rows, end - begin))}, labels, previous,
                    static_cast<int32_t>(k_ * part / parts), static_cast<int32_t>(k_ * (part + 1) / parts), total_,
                    workers_[index]);
        }
      });
    }
    context_.for_blocks(rows, 32 * kMaxBlockRows, [&](const Block& block, int) { remember(block); });
  }

  int64_t moved = 0;
  for (int index = 0; index < workers_.size(); ++index) {
    merge(workers_[index].own);
    moved += std::exchange(workers_[index].moved, 0);
  }
  return moved;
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
