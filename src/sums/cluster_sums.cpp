#include "sums/cluster_sums.h"

#include <bit>
#include <numeric>
#include <utility>

#include "data/distances.h"
#include "runtime/tuning.h"

namespace nearkit::detail {
namespace {

/// The most that all the threads' own copies of the sums may take.
constexpr int64_t kAllPrivateBytes = 16 << 20;

/// The rows whose moves a thread sorts by label at a time.
constexpr int64_t kBatchRows = 32768;

/// The columns that a thread takes where the rows lie column by column.
constexpr int kSliceCols = 16;

/// The words of sums that the ranks exchange at a time.
constexpr int64_t kExchangedWords = 32768;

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
      !in_.rows.in_place() || (rows.dims[1].stride == rows.cols() && index.back() + kNarrowCols / 2 < rows.rows());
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

Indices ClusterSums::moved_rows(const Block& block, Worker& worker) const {
  if (previous_ == nullptr) return all_rows(block.size);
  const int32_t *labels = labels_ + block.begin, *previous = previous_ + block.begin;
  return list_rows(block.size, worker.entries.reserve(3 * kMaxBlockRows),
                   [=](int i) { return labels[i] != previous[i]; });
}

/// Also brings the previous labels up to date. A move's row counts from `begin`.
std::span<ClusterSums::Move> ClusterSums::list_moves(const Block& block, int64_t begin, Move* out,
                                                     Worker& worker) const {
  const Indices moved = moved_rows(block, worker);
  worker.moved += std::ssize(moved);
  Move* next = out;
  for (const int32_t row : moved) {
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

void ClusterSums::merge(Accumulators& own) {
  const auto drain = [](Storage<int64_t>& from, Storage<int64_t>& to) {
    for (int64_t i = 0, size = from.capacity(); i < size; ++i) to[i] += std::exchange(from[i], 0);
  };
  for (int64_t run = 0; own.cols > 0 && run < k_ * limbs_.count(); ++run) {
    for (int64_t col = 0; col < total_.cols; ++col)
      total_.sums[run * total_.cols + col] += own.sums[run * own.cols + col];
  }
  std::fill_n(own.sums.data(), own.sums.capacity(), 0);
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
  std::vector<int64_t>& sums = worker.long_sums;
  sums.assign(limbs * width, 0);
  int64_t unused = 0;
  add_once_(
      {Array(in_.rows.read(block.begin, block.size, worker.rows).data, in_.rows.type(), {{width}, {count, width}}),
       all_rows(count),
       zeros(count),
       {ones(1), unit_weights(1), limbs_.units, limbs_.factor()},
       1,
       limbs_.shape(sums, width, 1),
       std::span(&unused, 1)});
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
  worker.moved += block.size;
  return block.size;
}

void ClusterSums::offer(Block block, int index) {
  if (!private_copies_) return;
  if (!offered_) offered_ = true;
  Worker& worker = workers_[index];
  const int64_t cols = in_.rows.cols(),
                padded = cols <= kNarrowCols ? static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(cols))) : cols;
  const bool shares = index == 0 && padded == cols;
  if (!shares) allocate(worker.own, padded);
  Accumulators& into = shares ? total_ : worker.own;
  const int done = move_run(block, into, worker);
  block.begin += done;
  block.size -= done;
  if (block.size == 0) return;
  if (previous_ == nullptr) {
    worker.moved += block.size;
    return add_rows(block.begin, all_rows(block.size), labels_ + block.begin,
                    in_.times == nullptr ? ones(0).data() : in_.times + block.begin, into, worker);
  }
  if (!plain() || in_.rows.sparse() != nullptr)
    return add_moves(block.begin, list_moves(block, block.begin, worker.moves.reserve(2 * kMaxBlockRows), worker), into,
                     worker);

  const Indices moved = moved_rows(block, worker);
  worker.moved += std::ssize(moved);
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

/// Takes moves that are sorted by their keys. Neighbours with the same key go in bundles.
void ClusterSums::add_sorted_moves(int64_t begin, std::span<const Move> moves, Worker& worker) {
  if (!plain() || !in_.rows.in_place() || in_.rows.cols() % kernels::kBundleCols != 0)
    return add_moves(begin, moves, total_, worker);
  const Array all = in_.rows.read(begin, std::min(kBatchRows, in_.rows.count() - begin), worker.rows);
  int32_t* rows = worker.entries.reserve(3 * kMaxBlockRows);
  int32_t *labels = rows + kMaxBlockRows, *signs = labels + kMaxBlockRows;
  Move* others = worker.moves.reserve(2 * kMaxBlockRows);
  // A part is short enough for its clusters' sums to be in cache still when its other moves follow.
  for (size_t at = 0; at < moves.size();) {
    size_t bundles = 0, other_count = 0;
    for (const size_t end = std::min<size_t>(at + kMaxBlockRows / 2, moves.size()); at < end;) {
      const Move move = moves[at];
      if (at + kernels::kBundle > moves.size() || moves[at + kernels::kBundle - 1].key != move.key) {
        others[other_count++] = moves[at++];
        continue;
      }
      for (int i = 0; i < kernels::kBundle; ++i) rows[bundles * kernels::kBundle + i] = moves[at++].row;
      labels[bundles] = move.label();
      signs[bundles++] = move.sign();
      total_.touched[move.label()] = 1;
    }
    if (bundles > 0)
      add_entries(add_bundles_, all, {rows, bundles * kernels::kBundle}, {labels, bundles}, {signs, bundles},
                  unit_weights(1), total_);
    add_moves(begin, {others, other_count}, total_, worker);
  }
}

/// Does all of a batch's moves for some columns. The first columns also do the counts.
void ClusterSums::add_columns(const Batch& batch, const Block& columns, Worker& worker) {
  const MatrixView& view = in_.rows.view();
  const Rows slice = Rows({static_cast<const std::byte*>(view.data()) + columns.begin * view.col_stride_bytes(),
                           view.type(), view.rows(), columns.size, view.row_stride_bytes(), view.col_stride_bytes()},
                          in_.rows.type())
                         .on(context_.target());
  int32_t* rows = worker.entries.reserve(3 * kMaxBlockRows);
  int32_t *labels = rows + kMaxBlockRows, *signs = labels + kMaxBlockRows;
  Storage<int64_t>& counts = columns.begin == 0 ? total_.counts : worker.unused_counts;
  counts.reserve(k_, 0);
  for (size_t at = 0; at < batch.moves.size(); at += kMaxBlockRows) {
    const size_t count = std::min<size_t>(kMaxBlockRows, batch.moves.size() - at);
    for (size_t i = 0; i < count; ++i) {
      const Move move = batch.moves[at + i];
      std::tie(rows[i], labels[i], signs[i]) = std::tuple(move.row, move.label(), move.sign());
      if (columns.begin == 0) total_.touched[labels[i]] = 1;
    }
    slice.visit(batch.begin, {rows, count}, worker.rows, [&](const Array& tile, Indices index, size_t first) {
      Array sums = sums_of(total_);
      sums.data = &total_.sums[columns.begin];
      sums.dims[0].extent = columns.size;
      add_rows_({tile,
                 index,
                 Indices(labels + first, index.size()),
                 {Indices(signs + first, index.size()), unit_weights(1), limbs_.units, limbs_.factor()},
                 static_cast<int32_t>(k_),
                 sums,
                 std::span(counts.data(), k_)});
    });
  }
}

void ClusterSums::fill(Batch& batch, const Block& rows, bool sorted, Worker& worker) {
  Move* const first = batch.listed.reserve(2 * rows.size);
  size_t count = 0;
  for (int from = 0; from < rows.size; from += kMaxBlockRows) {
    count +=
        list_moves({0, rows.begin + from, std::min(kMaxBlockRows, rows.size - from)}, rows.begin, first + count, worker)
            .size();
  }
  batch.begin = rows.begin;
  batch.moves = {first, count};
  if (!sorted) return;
  if (k_ > 8 * static_cast<int64_t>(count) || k_ > kBatchRows)
    return void(std::ranges::sort(batch.moves, {}, &Move::key));
  batch.starts.assign(2 * k_ + 1, 0);
  for (const Move& move : batch.moves) ++batch.starts[move.key + 1];
  std::partial_sum(batch.starts.begin(), batch.starts.end(), batch.starts.begin());
  Move* out = batch.sorted.reserve(2 * rows.size);
  for (const Move& move : batch.moves) out[batch.starts[move.key]++] = move;
  batch.moves = {out, count};
}

/// Each thread lists the moves of a batch. Then the threads share out the sums: by label, so that a cluster's sums stay
/// in the first cache while its rows pass by, or by column, where picking rows in any order would waste most of each
/// line.
void ClusterSums::move_in_batches() {
  const int64_t rows = in_.rows.count(), workers = context_.workers();
  const auto batch_rows = static_cast<int>(std::clamp<int64_t>(ceil_div(rows, workers), kMaxBlockRows, kBatchRows));
  const bool by_column =
      plain() && in_.rows.column_major() && in_.rows.cols() >= kSliceCols * std::min<int64_t>(workers, 8);
  for (int64_t first = 0; first * batch_rows < rows; first += workers) {
    const auto count = static_cast<int>(std::min(workers, ceil_div(rows, batch_rows) - first));
    context_.parallel(count, [&](int64_t i, int worker) {
      fill(batches_[static_cast<int>(i)], block_at(first + i, rows, batch_rows), !by_column, workers_[worker]);
    });
    if (by_column) {
      context_.for_blocks(in_.rows.cols(), kSliceCols, [&](const Block& columns, int worker) {
        for (int i = 0; i < count; ++i) add_columns(batches_[i], columns, workers_[worker]);
      });
      continue;
    }
    const int64_t parts = std::min(k_, 4 * workers);
    context_.parallel(parts, [&](int64_t part, int worker) {
      for (int i = 0; i < count; ++i) {
        const auto start = [&](int64_t of) {
          return std::ranges::lower_bound(batches_[i].moves, k_ * of / parts, {}, &Move::label);
        };
        add_sorted_moves(batches_[i].begin, {start(part), start(part + 1)}, workers_[worker]);
      }
    });
  }
}

int64_t ClusterSums::finish_update() {
  if (!private_copies_) {
    move_in_batches();
  } else if (!offered_) {
    const int block_rows =
        in_.rows.sparse() != nullptr ? kMaxBlockRows : std::min(8 * in_.rows.tile_rows(), kMaxBlockRows);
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

void ClusterSums::apply(const Change& change) {
  std::transform(change.sums.begin(), change.sums.end(), total_.sums.data(), total_.sums.data(), std::plus());
  std::transform(change.joined.begin(), change.joined.end(), total_.counts.data(), total_.counts.data(), std::plus());
  set_touched(true);
}

void ClusterSums::set(int64_t label, const Cluster& cluster) {
  const int64_t cols = in_.rows.cols(), limbs = limbs_.count(), weight_limbs = weight_limbs_.count();
  for (int64_t limb = 0; limb < limbs; ++limb) {
    std::copy_n(cluster.sums + limb * cluster.stride, cols, &total_.sums[(label * limbs + limb) * cols]);
  }
  for (int64_t limb = 0; limb < weight_limbs; ++limb) {
    total_.weights[label * weight_limbs + limb] = cluster.weight[limb * cluster.stride];
  }
  total_.counts[label] = cluster.count;
  total_.touched[label] = cluster.touched ? 1 : 0;
}

void ClusterSums::combine(const ClusterSums& own, const SumOverRanks& sum) {
  std::vector<int64_t> words(own.total_.touched.data(), own.total_.touched.data() + k_), labels;
  sum(words);
  for (int64_t label = 0; label < k_; ++label) {
    total_.touched[label] = words[label] != 0 ? 1 : 0;
    if (words[label] != 0) labels.push_back(label);
  }
  const int64_t width = limbs_.count() * in_.rows.cols(), limbs = weight_limbs_.count();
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

/// Takes what `quotients` gave for these labels' sums to the caller's units.
void ClusterSums::finish_sums(const Limbs& limbs, const Array& sums, Indices labels, const double* low,
                              double* high) const {
  const int exponent = limbs.shift + in_.weights.exponent();
  std::vector<int> exponents(limbs.count());
  for (size_t i = 0; i < exponents.size(); ++i) exponents[i] = std::ilogb(limbs.units[i]) + exponent;
  for (const int32_t label : labels) {
    const int64_t* first = static_cast<const int64_t*>(sums.data) + label * sums.dims[2].stride;
    for (int64_t col = 0; col < sums.cols(); ++col, ++high, ++low) {
      const double sum = exponent == 0 ? *high : std::ldexp(*high, exponent);
      const bool underflows = *high != 0 && std::abs(sum) <= std::numeric_limits<double>::min();
      *high = underflows || is_near_tie(*high, *low) ? rounded_sum(first + col, sums.dims[1].stride, exponents) : sum;
    }
  }
}

void ClusterSums::read(Read what, Indices labels, double* weights, double* values, Storage<double>& scratch) const {
  const int64_t count = std::ssize(labels), cols = in_.rows.cols();
  double* high = scratch.reserve(count * (3 + cols));
  double *low = high + count, *zero = low + count, *low_values = zero + count;
  std::fill_n(low, 2 * count, 0.0);
  if (in_.weights.given()) {
    quotients_({weights_of(total_), labels, weight_limbs_.units, unit_weights(count), std::span(zero, count),
                Array::matrix(weights, count, 1), Array::matrix(low, count, 1)});
  } else {
    for (int64_t i = 0; i < count; ++i) weights[i] = static_cast<double>(total_.counts[labels[i]]);
  }
  for (int64_t i = 0; i < count; ++i) high[i] = what == Read::means && weights[i] > 0 ? weights[i] : 1;
  quotients_({sums_of(total_), labels, limbs_.units, std::span(high, count),
              std::span(what == Read::means ? low : zero, count), Array::matrix(values, count, cols),
              Array::matrix(low_values, count, cols)});
  if (what == Read::sums) {
    finish_sums(limbs_, sums_of(total_), labels, low_values, values);
    if (in_.weights.given()) finish_sums(weight_limbs_, weights_of(total_), labels, low, weights);
  }
  if (what == Read::means && limbs_.shift != 0) {
    for (double& mean : std::span(values, count * cols)) mean = std::ldexp(mean, limbs_.shift);
  }
}

}  // namespace nearkit::detail
