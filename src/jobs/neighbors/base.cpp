#include "jobs/neighbors/base.h"

#include "data/checks.h"
#include "data/parts/device_rows.h"
#include "jobs/blocks/gather.h"
#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

/// The base stays this much below the top of the frame.
constexpr double kHeadroom = 0x1p10;

Dataset with_headroom(Dataset dataset) {
  if (dataset.metric != Metric::cosine) dataset.coordinate_bound *= kHeadroom;
  return dataset;
}

/// Puts checked float32 rows, which are read in place, under cosine. Any that is not zero is long enough, and a search
/// needs only a bound on the unit vectors, so those are not computed.
Dataset with_directions(Context& context, std::string_view name, Dataset dataset) {
  for (int64_t i = 0; i < dataset.rows(); ++i) {
    const std::span row(static_cast<const float*>(row_range(dataset.raw.view(), i, 1).data()), dataset.cols());
    if (std::ranges::all_of(row, [](float value) { return value == 0; })) refuse_direction(name, i);
  }
  dataset.metric = Metric::cosine;
  dataset.range = {.largest = 1, .finest = -1074};
  dataset.coordinate_bound = 1;
  return dataset.collapsed(context.target(), dataset.raw.view(), nullptr);
}

/// Checks copies of the allowed rows, a tile at a time. The frame comes from a last tile, of evenly spread ones.
Base base_with_holes(Context& context, const MatrixView& rows, Metric metric, const Mask& mask) {
  constexpr int64_t kTileBytes = 1 << 20;
  const int64_t row_bytes = rows.cols() * element_size(rows.type());
  const int64_t tile_rows = ceil_div(kTileBytes, row_bytes + kBytes<int64_t, int64_t>);
  const int64_t step = mask.count() / tile_rows + 1;
  Storage<std::byte> tile(std::min(tile_rows, mask.count()) * row_bytes);
  const auto check = [&](const std::vector<int64_t>& picks) {
    copy_rows(context, rows, picks, tile.data());
    try {
      return named_dataset(context, "base", dense_view(tile.data(), rows.type(), std::ssize(picks), rows.cols()),
                           metric);
    } catch (const InvalidInput& error) {
      Fault fault = Fault::of(error);
      if (!fault.place.row) throw;
      fault.place.row = picks[*fault.place.row];
      refuse(fault.place, fault.cause);
    }
  };

  Range range;
  std::vector<int64_t> picks, spread;
  for (int64_t row = 0, seen = 0; seen < mask.count(); ++row) {
    if (!mask.allows(row)) continue;
    picks.push_back(row);
    if (seen++ % step == 0) spread.push_back(row);
    if (std::ssize(picks) < tile_rows && seen < mask.count()) continue;
    range.include(check(picks).range);
    picks.clear();
  }
  constexpr double kStandIn = 1;
  const MatrixView stand_in(&kStandIn, ElementType::float64, 1, rows.cols(), 0, 0);
  Dataset sample = spread.empty() ? named_dataset(context, "base", stand_in, metric) : check(spread);
  sample.range.include(range);
  if (metric != Metric::cosine) sample.coordinate_bound = sample.range.largest;
  sample.total_rows = rows.rows();
  Base base(sample);
  base.dataset = base.dataset.collapsed(context.target(), rows, nullptr);
  base.has_holes = true;
  return base;
}

}  // namespace

Base::Base(const Dataset& checked)
    : dataset(with_headroom(checked)), frame(dataset, checked.metric != Metric::cosine) {}

Dataset searched_dataset(Context& context, std::string_view name, const MatrixView& rows, Metric metric) {
  if (metric == Metric::cosine && !context.on_gpu() && rows.type() == ElementType::float32 && Rows(rows).in_place()) {
    return with_directions(context, name, named_dataset(context, name, rows, Metric::l2));
  }
  return rows.cols() > kMaxByteCols ? named_dataset(context, name, rows, metric)
                                    : dataset_in_place(context, name, rows, metric);
}

Base Base::of(Context& context, const Dataset& checked) {
  if (!context.on_device(checked.raw.view().data())) return Base(checked);
  Storage<std::byte> room;
  Base base(sample_from_device(context, checked, room));
  base.dataset = base.dataset.collapsed(context.target(), checked.raw.view(), nullptr);
  return base;
}

Base Base::of(Context& context, const MatrixView& rows, Metric metric, const VectorView& allowed) {
  try {
    return of(context, searched_dataset(context, "base", rows, metric));
  } catch (const InvalidInput& error) {
    if (!error.row() || allowed.size() == 0) throw;
  }
  return base_with_holes(context, context.on_host(rows), metric, Mask(context, allowed, rows.rows()));
}

Base Base::unread(Context& context, const MatrixView& rows, const Dataset& queries) {
  check_shape("base", rows);
  Base base(queries);
  base.dataset = unchecked_dataset(context, rows, queries.metric);
  base.is_checked = false;
  return base;
}

int64_t PackedBase::row_bytes(Target target, int64_t cols, ElementType type) {
  return layout(target, type).center_bytes(cols) + kBytes<int32_t> + 1;
}

bool PackedBase::suits(Target target) const { return layout(target, type_) == panels_.layout(); }

void PackedBase::pack(Context& context, const Base& base, RowRange range, ElementType type) {
  range_ = range;
  count_ = range.count;
  fill(context, base, {}, type);
}

void PackedBase::pack(Context& context, const Base& base, const Mask& mask, int64_t begin, int64_t count,
                      ElementType type) {
  if (mask.is_full()) return pack(context, base, {begin, std::min(count, base.rows() - begin)}, type);
  range_ = {begin, mask.list(begin, std::min(base.rows(), begin + RowRange::kMaxRows), count, picks_) - begin};
  count_ = std::ssize(picks_);
  if (count_ > 0) fill(context, base, picks_, type);
}

void PackedBase::pack(Context& context, const Base& base, int64_t count, int64_t part_rows,
                      const std::function<Rows(RowRange)>& make) {
  range_ = {0, count_ = count};
  type_ = ElementType::uint8;
  panels_.reset(layout(context.target(), type_), count, base.cols(), base.frame.slack(), base.norm_factor());
  for (int64_t begin = 0; begin < count; begin += part_rows) {
    const Rows part = make({begin, std::min(part_rows, count - begin)});
    Encoder(context.target(), base.frame, part).pack(context, 0, part.count(), {}, panels_, begin);
  }
  measure_lengths(base);
}

void PackedBase::borrow(const Base& base, Panels::Layout saved, const std::byte* bytes) {
  range_ = {0, count_ = base.rows()};
  type_ = saved.depth == 1 ? ElementType::float32 : ElementType::uint8;
  panels_.borrow(saved, count_, base.cols(), bytes);
  measure_lengths(base);
}

void PackedBase::fill(Context& context, const Base& base, Indices picks, ElementType type) {
  type_ = type;
  panels_.reset(layout(context.target(), type), count_, cols(base), base.frame.slack(), base.norm_factor());
  Encoder(context.target(), base.frame, base.dataset.points, {}, cols(base))
      .pack(context, range_.begin, count_, picks, panels_);
  measure_lengths(base);
}

void PackedBase::measure_lengths(const Base& base) {
  std::array<float, 15> sample{};
  for (int64_t i = 0; i < std::ssize(sample); ++i) {
    sample[i] = panels_.norms()[i * count_ / std::ssize(sample)] / base.norm_factor();
  }
  std::ranges::sort(sample);
  // Under dot, a clamped row is found by being far longer than the query, which is scaled to this.
  typical_length_ =
      std::clamp(std::sqrt(double{sample[sample.size() / 2]}), 1.0, base.frame.clamps() ? 0x1p20 : 0x1p60);
  float largest = 0;
  for (const float norm : std::span(panels_.norms(), count_)) largest = std::max(largest, std::abs(norm));
  greatest_length_ = std::sqrt(largest / std::abs(double{base.norm_factor()}));
}

}  // namespace nearkit::detail
