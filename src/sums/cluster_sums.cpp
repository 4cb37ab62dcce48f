#include "sums/cluster_sums.h"

#include <bit>
#include <utility>

#include "data/distances.h"
#include "runtime/tuning.h"

namespace nearkit::detail {
namespace {

/// The most that all the threads' own copies of the sums may take.
constexpr int64_t kAllPrivateBytes = 16 << 20;

/// Merging this much of the threads' own sums is worth a thread.
constexpr int64_t kMergedWords = 16384;

/// The kernel has unmasked forms for rows of a power of two of columns, up to this many.
constexpr int64_t kMostPaddedCols = 16;

}  // namespace

ClusterSums::ClusterSums(Context& context, const Summands& summands, int64_t k)
    : context_(context),
      in_(summands),
      k_(k),
      limbs_(summands.limbs()),
      weight_limbs_(summands.weight_limbs()),
      add_rows_(context.target(), summands.rows.type(), summands.weights.given() ? "weighted" : ""),
      add_weights_(context.target(), ElementType::float64),
      add_once_(context.target(), summands.rows.type(), "single"),
      move_rows_(context.target(), summands.rows.type(), "move"),
      add_bundles_(context.target(), summands.rows.type(), "bundle"),
      quotients_(context.target(), ElementType::int64),
      private_copies_(bytes(summands, k) <=
                      std::min(context.target().tuning().private_sum_bytes, kAllPrivateBytes / context.workers())),
      workers_(context),
      batches_(context) {
  allocate(total_, summands.rows.cols());
}

int64_t ClusterSums::bytes(const Summands& summands, int64_t k) {
  return bytes(k, summands.rows.cols(), summands.limbs().count(), summands.weight_limbs().count());
}

void ClusterSums::allocate(Accumulators& accumulators, int64_t cols) const {
  accumulators.cols = cols;
  accumulators.sums.reserve(k_ * limbs_.count() * cols, 0);
  accumulators.weights.reserve(k_ * weight_limbs_.count(), 0);
  accumulators.counts.reserve(k_, 0);
  accumulators.unused_counts.reserve(k_, 0);
  accumulators.touched.reserve(k_, 0);
}

void ClusterSums::add_entries(const Kernel<kernels::Aggregate>& kernel, Array rows, Indices index, Indices labels,
                              Indices times, std::span<const double> weights, Accumulators& into) const {
  // Spare columns take in whatever follows a row: the next rows, or the room behind a tile.
  Array sums = sums_of(into);
  const bool followed =
      !in_.rows.in_place() || (rows.dims[1].stride == rows.cols() && index.back() + kMostPaddedCols / 2 < rows.rows());
  rows.dims[0].extent = sums.dims[0].extent = followed ? into.cols : rows.cols();
  kernel({.rows = rows,
          .index = index,
          .labels = labels,
          .how = {times, weights, limbs_.units, limbs_.factor()},
          .label_count = static_cast<int32_t>(k_),
          .sums = sums,
          .counts = std::span(into.counts.data(), k_)});
}

void ClusterSums::add_rows(int64_t begin, Indices rows, const int32_t* labels, const int32_t* times, Accumulators& into,
                           Worker& worker) const {
  if (rows.empty()) return;
  const std::span<const double> weights = in_.weights.gather(begin, rows, worker.weights);
  if (in_.rows.sparse() != nullptr) {
    add_sparse_rows(begin, rows, labels, times, weights, into, worker);
  } else {
    in_.rows.visit(begin, rows, worker.rows, [&](const Array& tile, Indices index, size_t first) {
      add_entries(plain() && times == ones(0).data() ? add_once_ : add_rows_, tile, index,
                  {labels + first, index.size()}, {times + first, index.size()}, weights.subspan(first, index.size()),
                  into);
    });
  }
  if (!in_.weights.given()) return;
  add_weights_({.rows = Array::matrix(weights.data(), std::ssize(rows), 1),
                .index = all_rows(std::ssize(rows)),
                .labels = Indices(labels, rows.size()),
                .how = {Indices(times, rows.size()), weights, weight_limbs_.units, 1.0},
                .label_count = static_cast<int32_t>(k_),
                .sums = weights_of(into),
                .counts = std::span(into.unused_counts.data(), k_)});
}

/// The sum of rows that have one weight, as [limb][col], apart from any cluster. It lasts until the worker's next.
const int64_t* ClusterSums::sum_apart(const Kernel<kernels::Aggregate>& kernel, const Array& rows,
                                      std::span<const double> weight, Worker& worker) const {
  worker.long_sums.assign(limbs_.count() * rows.cols(), 0);
  int64_t unused = 0;
  kernel({rows,
          all_rows(rows.rows()),
          zeros(rows.rows()),
          {ones(1), weight, limbs_.units, limbs_.factor()},
          1,
          limbs_.shape(worker.long_sums, rows.cols(), 1),
          std::span(&unused, 1)});
  return worker.long_sums.data();
}

Indices ClusterSums::moved_rows(const Block& block, Worker& worker) const {
  if (previous_ == nullptr) return all_rows(block.size);
  const int32_t *labels = labels_ + block.begin, *previous = previous_ + block.begin;
  return list_rows(block.size, worker.entries.reserve(3 * kMaxBlockRows),
                   [=](int i) { return labels[i] != previous[i]; });
}

/// Also brings the previous labels up to date. A move's row counts from `begin`.
std::span<ClusterSums::Move> ClusterSums::list_moves(const Block& block, int64_t begin, Move* out,
                                                     Worker& worker) const {
  Move* next = out;
  for (const int32_t row : moved_rows(block, worker)) {
    const auto place = static_cast<int32_t>(block.begin + row - begin);
    const int32_t label = labels_[block.begin + row];
    *next++ = {place, 2U * label};
    if (previous_ != nullptr) *next++ = {place, 2U * std::exchange(previous_[block.begin + row], label) + 1};
  }
  return {out, next};
}

void ClusterSums::add_moves(int64_t begin, std::span<const Move> moves, Accumulators& into, Worker& worker) const {
  int32_t* rows = worker.entries.reserve(3 * kMaxBlockRows);
  int32_t *labels = rows + kMaxBlockRows, *times = labels + kMaxBlockRows;
  uint8_t* touched = into.touched.data();
  for (size_t first = 0; first < moves.size(); first += kMaxBlockRows) {
    const size_t count = std::min<size_t>(kMaxBlockRows, moves.size() - first);
    for (size_t i = 0; i < count; ++i) {
      const Move move = moves[first + i];
      rows[i] = move.row;
      labels[i] = move.label();
      times[i] = move.sign() * (in_.times == nullptr ? 1 : in_.times[begin + move.row]);
      if (touched[labels[i]] == 0) touched[labels[i]] = 1;
    }
    add_rows(begin, {rows, count}, labels, times, into, worker);
  }
}

/// A cluster that a thread did not touch has nothing to add, but in the first update, which marks none.
void ClusterSums::merge(Accumulators& own, const Block& labels) {
  const int64_t limbs = limbs_.count(), weight_limbs = weight_limbs_.count();
  for (int64_t label = labels.begin; label < labels.begin + labels.size; ++label) {
    if (std::exchange(own.touched[label], 0) != 0) {
      total_.touched[label] = 1;
    } else if (previous_ != nullptr) {
      continue;
    }
    for (int64_t run = label * limbs; run < (label + 1) * limbs; ++run) {
      int64_t *from = &own.sums[run * own.cols], *to = &total_.sums[run * total_.cols];
      for (int64_t col = 0, cols = total_.cols; col < cols; ++col) to[col] += from[col];
    }
    std::fill_n(&own.sums[label * limbs * own.cols], limbs * own.cols, 0);
    for (int64_t at = label * weight_limbs; at < (label + 1) * weight_limbs; ++at)
      total_.weights[at] += std::exchange(own.weights[at], 0);
    total_.counts[label] += std::exchange(own.counts[label], 0);
  }
}

void ClusterSums::begin_update(const int32_t* labels, int32_t* previous, bool further_part) {
  if (!further_part) std::fill_n(total_.touched.data(), k_, previous == nullptr ? 1 : 0);
  labels_ = labels;
  previous_ = previous;
  offered_ = false;
}

/// Very short rows leave most of a vector empty. If they all have one label and had one, they are summed as a few long
/// rows, and then the long sum is folded. Returns the number of rows that are done, which are the first.
int ClusterSums::move_run(Block block, Accumulators& into, Worker& worker) {
  constexpr int kMostCols = 4, kSideBySide = 16, kLeastRows = 16 * kSideBySide;
  const int64_t cols = in_.rows.cols(), limbs = limbs_.count();
  const auto uniform = [&](const int32_t* labels) {
    return labels == nullptr || all_equal(Indices(labels + block.begin, block.size));
  };
  const bool dense = in_.rows.in_place() && in_.rows.view().row_stride_bytes() == cols * element_size(in_.rows.type());
  if (cols > kMostCols || block.size < kLeastRows || !plain() || !dense || !uniform(labels_) || !uniform(previous_))
    return 0;
  const int32_t to = labels_[block.begin], from = previous_ != nullptr ? previous_[block.begin] : -1;
  if (to == from) return block.size;
  block.size -= block.size % kSideBySide;

  const int64_t width = cols * kSideBySide, count = block.size / kSideBySide;
  const Array rows = in_.rows.read(block.begin, block.size, worker.rows).shaped({{width}, {count, width}});
  const int64_t* sums = sum_apart(add_once_, rows, unit_weights(1), worker);
  for (const auto& [label, sign] : {std::pair(to, 1), std::pair(from, -1)}) {
    if (label < 0) continue;
    for (int64_t limb = 0; limb < limbs; ++limb) {
      for (int64_t i = 0; i < width; i += cols) {
        for (int64_t col = 0; col < cols; ++col)
          into.sums[(label * limbs + limb) * into.cols + col] += sign * sums[limb * width + i + col];
      }
    }
    into.counts[label] += sign * int64_t{block.size};
    into.touched[label] = 1;
  }
  if (previous_ != nullptr) std::fill_n(previous_ + block.begin, block.size, to);
  return block.size;
}

void ClusterSums::offer(Block block, int index) {
  if (!private_copies_) return;
  if (!offered_) offered_ = true;
  Worker& worker = workers_[index];
  const int64_t cols = in_.rows.cols(), padded = cols <= kMostPaddedCols
                                                     ? static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(cols)))
                                                     : cols;
  const bool shares = index == 0 && padded == cols;
  if (!shares) allocate(worker.own, padded);
  Accumulators& into = shares ? total_ : worker.own;
  const int done = move_run(block, into, worker);
  block.begin += done;
  block.size -= done;
  if (block.size == 0) return;
  if (previous_ == nullptr) {
    return add_rows(block.begin, all_rows(block.size), labels_ + block.begin,
                    in_.times == nullptr ? ones(0).data() : in_.times + block.begin, into, worker);
  }
  if (!plain() || in_.rows.sparse() != nullptr)
    return add_moves(block.begin, list_moves(block, block.begin, worker.moves.reserve(2 * kMaxBlockRows), worker), into,
                     worker);

  const Indices moved = moved_rows(block, worker);
  int32_t* labels = &worker.entries[kMaxBlockRows];
  uint8_t* touched = into.touched.data();
  for (int32_t* pair = labels; const int32_t row : moved) {
    const int32_t to = labels_[block.begin + row], from = std::exchange(previous_[block.begin + row], to);
    *pair++ = to;
    *pair++ = from;
    touched[to] = touched[from] = 1;
  }
  in_.rows.visit(block.begin, moved, worker.rows, [&](const Array& tile, Indices rows, size_t first) {
    add_entries(move_rows_, tile, rows, {labels + 2 * first, 2 * rows.size()}, ones(1), unit_weights(1), into);
  });
}

void ClusterSums::finish_update() {
  if (!private_copies_) {
    move_in_batches();
  } else if (!offered_) {
    const int block_rows =
        in_.rows.sparse() != nullptr ? kMaxBlockRows : std::min(8 * in_.rows.tile_rows(), kMaxBlockRows);
    context_.for_blocks(in_.rows.count(), block_rows, [&](const Block& block, int worker) { offer(block, worker); });
  }
  const int64_t task_labels = ceil_div(kMergedWords, workers_.size() * limbs_.count() * total_.cols);
  context_.for_blocks(private_copies_ ? k_ : 0, static_cast<int>(task_labels), [&](const Block& labels, int) {
    for (int index = 0; index < workers_.size(); ++index) {
      if (workers_[index].own.cols > 0) merge(workers_[index].own, labels);
    }
  });
}

void ClusterSums::update(const int32_t* labels, int32_t* previous) {
  begin_update(labels, previous);
  finish_update();
}

}  // namespace nearkit::detail
