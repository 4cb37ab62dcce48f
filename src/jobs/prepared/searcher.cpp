#include "data/convert.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/search.h"
#include "jobs/neighbors/sweep.h"
#include "jobs/prepared/workspace.h"

namespace nearkit {
namespace detail {
namespace {

class SearcherState final : public Workspace {
 public:
  SearcherState(std::shared_ptr<const PreparedBase> index, int64_t k, Execution execution)
      : Workspace(std::move(execution), "nearest"), index_(std::move(index)), k_(k), lists_(parts()) {
    const MatrixView& rows = index_->dataset().raw.view();
    check_search(rows, row_range(rows, 0, 1), k);
    if (index_->tree() || index_->ranges()[0].suits(target())) return;
    alone([&](Context& context) { repacked_ = pack_base(context, index_->base(), {}); });
  }

  void run(const MatrixView& queries, std::span<int64_t> indices, std::span<double> distances) {
    const Base& base = index_->base();
    const bool any = check_rows("queries", queries, base.cols(), "the base has");
    if (any) check_search(base.dataset.raw.view(), queries, k_);
    check_room("indices", indices.size(), queries.rows() * k_);
    check_room("distances", distances.size(), queries.rows() * k_, true);

    constexpr int64_t kTreeWork = 1024, kBlockNeighbors = 1 << 18;
    const auto block_rows = static_cast<int>(std::clamp<int64_t>(kBlockNeighbors / k_, 1, kMaxBlockRows));
    split(queries.rows(), index_->tree() ? kTreeWork * k_ : base.rows() * base.cols(), block_rows,
          [&](Context& context, int part, const Block& block) {
            const Dataset some =
                named_dataset(context, "queries", row_range(queries, block.begin, block.size), base.metric());
            int64_t* found = &indices[block.begin * k_];
            double* keys = distances.empty() ? nullptr : &distances[block.begin * k_];
            index_->tree() ? walk_tree(context, some, found, keys) : sweep(context, some, lists_[part], found, keys);
          });
  }

 private:
  void walk_tree(Context& context, const Dataset& queries, int64_t* indices, double* distances) const {
    TopK<Hit> hits;
    for (int64_t query = 0; query < queries.rows(); ++query) {
      context.poll();
      std::array<double, PointTree::kMostCols> at{};
      convert_rows(queries.raw.view(), query, 1, ElementType::float64, at.data());
      for (const Hit& hit : index_->tree()->nearest(at, static_cast<int>(k_), hits)) {
        *indices++ = hit.index;
        if (distances != nullptr) *distances++ = hit.distance;
      }
    }
  }

  /// Not search_base(), whose sweep for a crowded base allocates.
  void sweep(Context& context, const Dataset& queries, NearestResult& room, int64_t* indices, double* distances) const {
    TopLists lists(context, index_->base(), queries, k_, std::move(room));
    if (k_ > index_->base().rows() / 8) {
      direct_sweep(context, lists);
    } else {
      for (const PackedBase& packed : repacked_.empty() ? index_->ranges() : repacked_)
        screen_sweep(context, packed, lists);
    }
    room = lists.take();
    std::ranges::copy(room.indices.values, indices);
    if (distances != nullptr) std::ranges::copy(room.distances.values, distances);
  }

  std::shared_ptr<const PreparedBase> index_;
  int64_t k_;
  std::vector<PackedBase> repacked_;  // Where the index's own packing does not suit this target.
  std::vector<NearestResult> lists_;  // One for each part.
};

}  // namespace
}  // namespace detail

Searcher::Searcher(const SearchIndex& index, const SearcherOptions& options)
    : PreparedKernel(std::make_unique<detail::SearcherState>(index.state_, options.k,
                                                             index.state_->preparation.completed(options.execution))) {}

void Searcher::run(const MatrixView& queries, std::span<int64_t> indices, std::span<double> distances) {
  static_cast<detail::SearcherState&>(workspace()).run(queries, indices, distances);
}

}  // namespace nearkit
