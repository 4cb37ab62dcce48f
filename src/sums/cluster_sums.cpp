#include "sums/cluster_sums.h"

#include <numeric>
#include <utility>

#include "kernels/sums.h"
#include "runtime/tuning.h"

namespace nearkit::detail {
namespace {

/// The most that all the threads' own copies of the sums may take.
constexpr int64_t kAllPrivateBytes = 16 << 20;

/// The rows that are sorted by label at a time.
constexpr int kStretchRows = 32768;

/// The words of sums that the ranks exchange at a time.
constexpr int64_t kExchangedWords = 32768;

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
      private_copies_(bytes(summands, k) <=
                      std::min(context.target().tuning().private_sum_bytes, kAllPrivateBytes / context.workers())),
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

Picks ClusterSums::moved_rows(const Block& block, Worker& worker) const {
  if (previous_ == nullptr) return all_rows(block.size);
  const int32_t *labels = labels_ + block.begin, *previous = previous_ + block.begin;
  return list_rows(block.size, worker.entries.reserve(3 * kMaxBlockRows),
                   [=](int i) { return labels[i] != previous[i]; });
}

void ClusterSums::add_moves(int64_t begin, std::span<const Move> moves, Accumulators& into, Worker& worker) const {
  int32_t* rows = worker.entries.reserve(3 * kMaxBlockRows);
  int32_t *labels = rows + kMaxBlockRows, *times = labels + kMaxBlockRows;
  uint8_t* touched = into.touched.data();
  for (size_t first = 0; first < moves.size(); first += kMaxBlockRows) {
    const size_t count = std::min<size_t>(kMaxBlockRows, moves.size() - first);
    for (size_t i = 0; i < count; ++i) {
      const Move move = moves[first + i];
      rows[i] = move.row >> 1;
      labels[i] = move.label;
      times[i] = (1 - 2 * (move.row & 1)) * (in_.times == nullptr ? 1 : in_.times[begin + rows[i]]);
      if (touched[move.label] == 0) touched[move.label] = 1;
    }
    add_rows(begin, {rows, count}, labels, times, into, worker);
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

void ClusterSums::begin_update(const int32_t* labels, int32_t* previous) {
  set_touched(previous == nullptr);
  begin_part(labels, previous);
}

void ClusterSums::begin_part(const int32_t* labels, int32_t* previous) {
  labels_ = labels;
  previous_ = previous;
  offered_ = false;
}

void ClusterSums::offer(const Block& block, int index) {
  if (!private_copies_) return;
  if (!offered_) offered_ = true;
  Worker& worker = workers_[index];
  if (index != 0) allocate(worker.own);
  Accumulators& into = index == 0 ? total_ : worker.own;
  const Picks moved = moved_rows(block, worker);
  worker.moved += std::ssize(moved);
  if (previous_ == nullptr) {
    const int32_t* times = in_.times == nullptr ? ones(0).data() : in_.times + block.begin;
    return add_rows(block.begin, moved, labels_ + block.begin, times, into, worker);
  }
  Move* next = worker.moves.reserve(2 * kMaxBlockRows);
  for (const int32_t row : moved) {
    const int32_t label = labels_[block.begin + row];
    *next++ = {2 * row, label};
    *next++ = {2 * row + 1, std::exchange(previous_[block.begin + row], label)};
  }
  add_moves(block.begin, {worker.moves.data(), next}, into, worker);
}

/// Does a stretch's moves into and out of a range of labels. They are sorted by label first, so that a cluster's
/// sums stay in the first cache while its rows pass by.
void ClusterSums::move_part(const Block& stretch, int32_t first_label, int32_t end_label, Worker& worker) {
  const auto label_count = static_cast<uint32_t>(end_label - first_label);
  Move* moves = worker.moves.reserve(2 * stretch.size + 1);
  size_t count = 0;
  const auto consider = [&](int32_t row, int32_t label) {
    moves[count] = {row, label};
    count += static_cast<uint32_t>(label - first_label) < label_count ? 1 : 0;
  };
  for (int from = 0; from < stretch.size; from += kMaxBlockRows) {
    const Block block{0, stretch.begin + from, std::min(kMaxBlockRows, stretch.size - from)};
    const Picks moved = moved_rows(block, worker);
    if (first_label == 0) worker.moved += std::ssize(moved);
    for (const int32_t row : moved) {
      consider(2 * (from + row), labels_[block.begin + row]);
      if (previous_ != nullptr) consider(2 * (from + row) + 1, previous_[block.begin + row]);
    }
  }

  if (count > label_count) {
    std::vector<int32_t>& starts = worker.starts;
    starts.assign(label_count + 1, 0);
    for (const Move& move : std::span(moves, count)) ++starts[move.label - first_label + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Move* sorted = worker.sorted.reserve(2 * stretch.size);
    for (const Move& move : std::span(moves, count)) sorted[starts[move.label - first_label]++] = move;
    moves = sorted;
  }
  add_moves(stretch.begin, {moves, count}, total_, worker);
}

void ClusterSums::move_by_label() {
  const int64_t rows = in_.rows.count(), parts = std::min<int64_t>(context_.workers(), k_);
  for (int64_t index = 0; index < ceil_div(rows, kStretchRows); ++index) {
    context_.parallel(parts, [&](int64_t part, int worker) {
      move_part(block_at(index, rows, kStretchRows), static_cast<int32_t>(k_ * part / parts),
                static_cast<int32_t>(k_ * (part + 1) / parts), workers_[worker]);
    });
  }
  if (previous_ == nullptr) return;
  context_.for_blocks(rows, kStretchRows, [&](const Block& block, int) {
    std::copy_n(labels_ + block.begin, block.size, previous_ + block.begin);
  });
}

int64_t ClusterSums::finish_update() {
  if (!private_copies_) {
    move_by_label();
  } else if (!offered_) {
    const int block_rows = std::min(8 * in_.rows.tile_rows(), kMaxBlockRows);
    context_.for_blocks(in_.rows.count(), block_rows, [&](const Block& block, int worker) { offer(block, worker); });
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

void ClusterSums::apply(const Change& change, bool first) {
  const auto add = [](const std::vector<int64_t>& from, const Storage<int64_t>& to) {
    std::transform(from.begin(), from.end(), to.data(), to.data(), std::plus());
  };
  add(change.sums, total_.sums);
  add(change.weights, total_.weights);
  set_touched(first);
  for (const std::vector<int64_t>* counts : {&change.joined, &change.left}) {
    add(*counts, total_.counts);
    for (int64_t label = 0; label < std::ssize(*counts); ++label)
      total_.touched[label] |= (*counts)[label] != 0 ? 1 : 0;
  }
}

void ClusterSums::combine(const ClusterSums& own, const SumOverRanks& sum) {
  std::vector<int64_t> words(own.total_.touched.data(), own.total_.touched.data() + k_), labels;
  sum(words);
  for (int64_t label = 0; label < k_; ++label) {
    total_.touched[label] = words[label] != 0 ? 1 : 0;
    if (words[label] != 0) labels.push_back(label);
  }
  const int64_t width = grid_.limbs() * in_.rows.cols(), limbs = weight_grid_.limbs();
  const auto parts_of = [&](const Accumulators& all, int64_t label) {
    return std::array{std::span(&all.sums[label * width], width), std::span(&all.weights[label * limbs], limbs),
                      std::span(&all.counts[label], 1)};
  };
  const auto step = static_cast<size_t>(ceil_div(kExchangedWords, width + limbs + 1));
  for (size_t first = 0; first < labels.size(); first += step) {
    const auto batch = std::span(labels).subspan(first, std::min(step, labels.size() - first));
    words.clear();
    for (const int64_t label : batch) {
      for (const auto part : parts_of(own.total_, label)) words.insert(words.end(), part.begin(), part.end());
    }
    sum(words);
    const int64_t* next = words.data();
    for (const int64_t label : batch) {
      for (const auto part : parts_of(total_, label))
        next = std::ranges::copy_n(next, std::ssize(part), part.begin()).in;
    }
  }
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
  if (what == Read::means && grid_.shift != 0) {
    for (double& mean : std::span(values, count * cols)) mean = std::ldexp(mean, grid_.shift);
  }
}

}  // namespace nearkit::detail
