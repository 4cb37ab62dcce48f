// The nearest of each query's own candidates. They are too few for a screen, so all get their float64 distance.
#include "data/checks.h"
#include "data/convert.h"
#include "data/memory.h"
#include "data/random.h"
#include "jobs/neighbors/index/index.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/top_lists.h"

namespace nearkit {
namespace detail {
namespace {

/// One thread's view of the candidates, a query at a time.
class Candidates {
 public:
  static int64_t bytes(int64_t count) { return count * kBytes<int64_t, int32_t> + slots(count) * kBytes<int64_t>; }

  /// Throws for one that is no row of the base.
  void load(const MatrixView& all, int64_t query, int64_t base_rows) {
    rows_.resize(all.cols());
    convert_rows(all, query, 1, ElementType::int64, rows_.data());
    const bool is_signed = all.type() <= ElementType::int64;
    for (int64_t col = 0; col < all.cols(); ++col) {
      const int64_t row = rows_[col];
      if (row >= (is_signed ? -1 : 0) && row < base_rows) continue;
      refuse({"candidates", query, col}, "is ", is_signed ? text(row) : text(static_cast<uint64_t>(row)),
             ", but must be from 0 to ", base_rows - 1, ", or -1 for none");
    }
    seen_.assign(slots(all.cols()), -1);
  }

  /// Those from `begin` on that a RowRange covers and the mask allows, each once.
  Indices positions(int64_t begin, const Mask& mask) {
    positions_.clear();
    for (const int64_t row : rows_) {
      if (row < begin || row - begin >= RowRange::kMaxRows || !mask.allows(row) || !is_new(row)) continue;
      positions_.push_back(static_cast<int32_t>(row - begin));
    }
    return positions_;
  }

 private:
  static int64_t slots(int64_t count) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(4 * count))); }

  /// Sorting the candidates would take about as long as measuring them.
  bool is_new(int64_t row) {
    for (uint64_t hash = mix_bits(row);; ++hash) {
      int64_t& slot = seen_[hash & (seen_.size() - 1)];
      if (slot < 0 || slot == row) return std::exchange(slot, row) < 0;
    }
  }

  std::vector<int64_t> rows_, seen_;
  std::vector<int32_t> positions_;
};

NearestResult rerank(Context& context, const Base& base, const MatrixView& queries, const MatrixView& candidates,
                     const SearchOptions& options) {
  const int64_t k = options.k, count = candidates.cols();
  if (k < 1) refuse_value("k", k, "but must be at least 1");
  check_query_width(base.dataset.raw.view(), queries);
  const CheckedInput input(context, base, queries, options.allowed);
  check_shape("candidates", candidates);
  if (!is_integer(candidates.type())) refuse("candidates", "the values must be of an integer type");
  if (candidates.rows() != queries.rows()) {
    refuse("candidates", "there are ", candidates.rows(), " rows for ", queries.rows(), " queries");
  }
  check_result_size("neighbours", queries.rows(), k);
  const int64_t each = TopLists::scratch_bytes(base.cols(), std::min(k, count)) + Candidates::bytes(count);
  claim_memory(context, base.dataset, 0, TopLists::bytes(queries.rows(), k) + context.workers() * each);

  TopLists lists(context, input, k);
  PerWorker<std::pair<Candidates, NeighborLists::Scratch>> workers(context);
  constexpr int64_t kValuesInTask = 1 << 18;
  const auto block_rows = static_cast<int>(ceil_div(kValuesInTask, count * base.cols()));
  context.for_blocks(queries.rows(), block_rows, [&](const Block& block, int worker) {
    auto& [own, scratch] = workers[worker];
    for (int64_t query = block.begin; query < block.begin + block.size; ++query) {
      own.load(candidates, query, base.rows());
      for (int64_t begin = 0; begin < base.rows(); begin += RowRange::kMaxRows) {
        const Indices positions = own.positions(begin, lists.input().mask);
        lists.prefetch(begin, positions);
        lists.confirm(query, begin, positions, scratch);
      }
    }
  });
  return lists.take();
}

}  // namespace

NearestResult rerank_into(const SearchIndex& index, const MatrixView& queries, const MatrixView& candidates,
                          const SearchOptions& options, const NeighborRoom& room) {
  const IndexState& state = *IndexState::of(index);
  return state.preparation.run(options.execution, "nearest", [&](Context& context) {
    state.check_file();
    NearestResult found =
        rerank(context, state.on_host().base, context.on_host(queries), context.on_host(candidates), options);
    state.check_file();
    NearestResult result = context.finish(deliver(context, std::move(found), room));
    if (context.on_gpu()) result.target = context.target().name();
    return result;
  });
}

}  // namespace detail

NearestResult SearchIndex::rerank(const MatrixView& queries, const MatrixView& candidates,
                                  const SearchOptions& options) const {
  return detail::rerank_into(*this, queries, candidates, options, {});
}

}  // namespace nearkit
