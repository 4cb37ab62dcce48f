// Sums that are too large for a copy in each thread. The threads share them out instead.
#include <numeric>

#include "sums/cluster_sums.h"

namespace nearkit::detail {
namespace {

/// The rows whose moves a thread sorts by label at a time.
constexpr int64_t kBatchRows = 32768;

/// The columns that a thread takes where the rows lie column by column.
constexpr int kSliceCols = 16;

}  // namespace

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

}  // namespace nearkit::detail
