#include "jobs/neighbors/index/index.h"

#include "data/convert.h"
#include "files/naming.h"
#include "jobs/neighbors/device/device_sweep.h"
#include "jobs/neighbors/nearest.h"
#include "jobs/neighbors/tree_search.h"

namespace nearkit {
namespace detail {
namespace {

/// In the kernels' type, a part at a time.
Dataset copy_on_device(Context& context, const Dataset& dataset, std::shared_ptr<const void>& owner) {
  const MatrixView& given = dataset.raw.view();
  const ElementType type = dataset.raw.type();
  const int64_t cols = given.cols(), size = element_size(type);
  if (const int64_t limit = context.memory_limit(); limit > 0 && dense_bytes(dataset) > limit) {
    refuse_memory(limit, dense_bytes(dataset), true);
  }
  const auto copy = std::make_shared<DeviceArray>(*context.gpu().queue, type, given.rows() * cols);
  const int64_t step = kMaxArrayBytes / std::max(cols * size, reach_bytes(given));
  for (int64_t begin = 0; begin < given.rows(); begin += step) {
    const int64_t count = std::min(step, given.rows() - begin);
    bring(context.gpu(), row_range(given, begin, count), copy->view({{cols}, {count, cols}}, begin * cols));
  }
  copy->keep();
  owner = copy;
  return dataset.collapsed(context.target(), dense_view(copy->all().memory->handle, type, given.rows(), cols), nullptr);
}

/// Leaves the copy's memory with `owner`. Rows that are narrower than the kernels' type stay so, since a search reads
/// only the few that its screen leaves.
Dataset copy_of(Context& context, const Dataset& dataset, std::shared_ptr<const void>& owner) {
  const MatrixView& given = dataset.raw.view();
  if (context.on_device(given.data())) return copy_on_device(context, dataset, owner);
  const int64_t size = element_size(given.type()), stride = given.cols() * size;
  context.require_memory(given.rows() * stride);
  const auto room = std::make_shared<Storage<std::byte>>(given.rows() * stride);
  owner = room;
  if (size == element_size(dataset.raw.type())) return dense_copy(context, dataset, *room);
  context.for_blocks(given.rows(), dataset.raw.tile_rows(), [&](const Block& block, int) {
    copy_without_gaps(row_range(given, block.begin, block.size), room->data() + block.begin * stride);
  });
  return dataset.collapsed(context.target(), dense_view(room->data(), given.type(), given.rows(), given.cols()),
                           dataset.times);
}

}  // namespace

PreparedBase::PreparedBase(Context& context, const Dataset& checked)
    : base(Base::of(context, copy_of(context, checked, owner))) {
  prepare(context);
}

void PreparedBase::prepare(Context& context) {
  if (suits_device(context, base, {}, Methods::from_environment())) return void(packing.on_device->find(context, base));
  packing.tree = prepare_tree(context, base, Methods::from_environment());
  if (!packing.tree) packing.ranges = pack_base(context, base, Methods::from_environment());
}

const IndexState& IndexState::on_host() const {
  if (!on_device_) return *this;
  const std::lock_guard lock(mutex_);
  if (host_copy_) return *host_copy_;
  const Execution execution = preparation.completed({});
  Context outer(execution, "index"), context(outer, {.threads = outer.workers(), .host_only = true});
  context.tune_for(kind(rows()));
  host_copy_ = std::make_unique<IndexState>(context, column_names, context,
                                            named_dataset(context, "base", rows(), base.metric()));
  return *host_copy_;
}

void IndexState::check_file() const {
  if (mapped) io::naming_errors("the mapped index", [&] { mapped->check_unchanged(); });
}

MatrixView IndexState::wide_rows() const {
  check_file();
  const Rows& raw = base.dataset.raw;
  if (raw.type() == rows().type()) return rows();
  const std::lock_guard lock(mutex_);
  if (wide_.data() == nullptr) {
    const DefaultFloatModes modes;
    convert_rows(rows(), 0, base.rows(), raw.type(), wide_.reserve(dense_bytes(base.dataset)));
  }
  return dense_view(wide_.data(), raw.type(), base.rows(), base.cols());
}

MatrixView kept_rows(const SearchIndex& index) {
  IndexState::of(index)->check_file();
  return IndexState::of(index)->on_host().rows();
}

MatrixView outline_of(const SearchIndex& index) {
  const MatrixView& rows = IndexState::of(index)->rows();
  return {nullptr, rows.type(), rows.rows(), rows.cols(), 0, 0};
}

NearestResult search_into(const SearchIndex& index, const std::optional<MatrixView>& queries,
                          const SearchOptions& options, const NeighborRoom& room) {
  const IndexState& state = *IndexState::of(index);
  return state.preparation.run(options.execution, "nearest", [&](Context& context) {
    check_search(state.rows(), queries, options.k);
    context.tune_for(IndexState::kind(state.rows()));
    state.check_file();
    const IndexState& own = state.seen_by(context);
    NearestResult result = nearest(context, CheckedInput(context, own.base, queries, options.allowed), own.packing,
                                   options.k, Methods::from_environment(), room);
    state.check_file();
    return context.finish(std::move(result));
  });
}

WithinResult within(const SearchIndex& index, const RadiusSearch& search, const Execution& execution) {
  const IndexState& state = *IndexState::of(index);
  return state.preparation.run(execution, "nearest", [&](Context& context) {
    check_search(state.rows(), state.base.metric(), search);
    context.tune_for(IndexState::kind(state.rows()));
    state.check_file();
    const IndexState& own = state.seen_by(context);
    const CheckedInput input(context, own.base, search.queries, search.allowed);
    WithinResult result = within(context, input, own.packing, search);
    state.check_file();
    return context.finish(std::move(result));
  });
}

}  // namespace detail

SearchIndex::SearchIndex(const MatrixView& base, const SearchIndexOptions& options) {
  using namespace detail;
  Context context(options.execution, "index");
  context.tune_for(IndexState::kind(base));
  const Dataset checked = searched_dataset(context, "base", base, options.metric);
  if (const int64_t names = std::ssize(options.column_names); names > 0 && names != base.cols()) {
    refuse("column_names", "there are ", names, " names, but the base has ", base.cols(), " columns");
  }
  state_ = std::make_shared<const IndexState>(context, options.column_names, context, checked);
}

NearestResult SearchIndex::search(const MatrixView& queries, const SearchOptions& options) const {
  return detail::search_into(*this, queries, options, {});
}

NearestResult SearchIndex::search(std::nullopt_t queries, const SearchOptions& options) const {
  return detail::search_into(*this, queries, options, {});
}

WithinResult SearchIndex::within(const MatrixView& queries, double radius, const SearchWithinOptions& options) const {
  return detail::within(*this, {queries, radius, options.allowed}, options.execution);
}

WithinResult SearchIndex::within(std::nullopt_t queries, double radius, const SearchWithinOptions& options) const {
  return detail::within(*this, {queries, radius, options.allowed}, options.execution);
}

MatrixView SearchIndex::base() const { return state_->on_host().wide_rows(); }

Metric SearchIndex::metric() const { return state_->base.metric(); }

const std::vector<std::string>& SearchIndex::column_names() const { return state_->column_names; }

}  // namespace nearkit
