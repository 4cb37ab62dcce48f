#include "jobs/neighbors/index/index.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/sweep/sweep.h"
#include "jobs/neighbors/top_lists.h"
#include "jobs/neighbors/tree_search.h"
#include "jobs/prepared/workspace.h"

namespace nearkit {
namespace detail {
namespace {

class SearcherState final : public Workspace {
 public:
  SearcherState(std::shared_ptr<const IndexState> index, int64_t k, Execution execution)
      : Workspace(std::move(execution), "nearest"), index_(std::move(index)), k_(k), lists_(parts()) {
    const MatrixView& rows = index_->base.dataset.raw.view();
    check_search(rows, row_range(rows, 0, 1), k);
    index_->check_file();
    if (has_gpu()) return;
    index_ = {index_, &index_->on_host()};
    const Packing& packing = index_->packing;
    if (packing.tree || (!packing.ranges.empty() && packing.ranges[0].suits(target()))) return;
    alone([&](Context& context) { repacked_ = pack_base(context, index_->base, {}); });
  }

  void run(const MatrixView& queries, std::span<int64_t> indices, std::span<double> distances) {
    const Base& base = index_->base;
    const bool any = check_rows("queries", queries, base.cols(), "the base has");
    if (any) check_search(base.dataset.raw.view(), queries, k_);
    check_room("indices", indices.size(), queries.rows() * k_);
    check_room("distances", distances.size(), queries.rows() * k_, true);
    index_->check_file();
    if (any && has_gpu()) {
      on_gpu([&](Context& context) {
        const IndexState& own = index_->seen_by(context);
        nearest(context, CheckedInput(context, own.base, queries, {}), own.packing, k_, Methods::from_environment(),
                {indices.data(), distances.empty() ? nullptr : distances.data()});
      });
      return index_->check_file();
    }
    if (!any) return;

    constexpr int64_t kTreeWork = 1024, kBlockNeighbors = 1 << 18;
    const auto block_rows = static_cast<int>(std::clamp<int64_t>(kBlockNeighbors / k_, 1, kMaxBlockRows));
    split(queries.rows(), index_->packing.tree ? kTreeWork * k_ : base.rows() * base.cols(), block_rows,
          [&](Context& context, int part, const Block& block) {
            const Dataset some =
                named_dataset(context, "queries", row_range(queries, block.begin, block.size), base.metric());
            NearestResult& room = lists_[part];
            TopLists lists(context, {base, some}, k_, std::move(room));
            search(context, lists);
            room = lists.take();
            std::ranges::copy(room.indices.values, &indices[block.begin * k_]);
            if (!distances.empty()) std::ranges::copy(room.distances.values, &distances[block.begin * k_]);
          });
    index_->check_file();
  }

 private:
  /// Not search_base(), whose trials and sweep for a crowded base allocate.
  void search(Context& context, TopLists& lists) const {
    const Packing& packing = index_->packing;
    if (packing.tree) return walk_tree(context, *packing.tree, lists);
    if (k_ > index_->base.rows() / 8) return direct_sweep(context, lists);
    for (const PackedBase& packed : repacked_.empty() ? packing.ranges : repacked_)
      screen_sweep(context, packed, lists);
  }

  std::shared_ptr<const IndexState> index_;
  int64_t k_;
  std::vector<PackedBase> repacked_;  // Where the index's own packing does not suit this target.
  std::vector<NearestResult> lists_;  // One for each part.
};

}  // namespace
}  // namespace detail

Searcher::Searcher(const SearchIndex& index, const SearcherOptions& options)
    : PreparedKernel(std::make_unique<detail::SearcherState>(
          detail::IndexState::of(index), options.k,
          detail::IndexState::of(index)->preparation.completed(options.execution))) {}

void Searcher::run(const MatrixView& queries, std::span<int64_t> indices, std::span<double> distances) {
  static_cast<detail::SearcherState&>(workspace()).run(queries, indices, distances);
}

}  // namespace nearkit
