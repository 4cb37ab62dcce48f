#include "jobs/prepared/packed_centers.h"

#include <limits>

namespace nearkit::detail {

namespace table::nearest_narrow_variants {
extern const KernelRows products;
}
namespace table::to_columns_variants {
extern const KernelRows float32;
}

namespace {

/// The narrow frame has room for rows this much larger than the centers.
constexpr double kHeadroom = 0x1p10;

/// The 8-bit screen needs this many centers to repay quantising a row. It is given up where it leaves more than one
/// center in kCentersPerDoubt for float64.
constexpr int64_t kLeastByteCenters = 64, kCentersPerDoubt = 32;

/// A block's scores stay in the second cache, but with fewer rows than the fewest it would wait for the centers.
constexpr int64_t kBlockScores = 1 << 15, kFewestRows = 24, kMostRows = 192;

/// A frame for float32 serves rows of every type.
[[gnu::cold]] Frame float32_frame(Dataset centers, double largest) {
  const auto* values = static_cast<const double*>(centers.raw.view().data());
  const Storage<float> rounded(centers.rows() * centers.cols());
  std::transform(values, values + centers.rows() * centers.cols(), rounded.data(),
                 [](double value) { return static_cast<float>(std::clamp(value, -0x1p127, 0x1p127)); });
  centers.points = Rows(MatrixView(rounded.data(), centers.rows(), centers.cols()));
  centers.range.largest = centers.coordinate_bound = largest;
  return {centers, false};
}

/// Whether an origin in float32 lies as well among the centers. It spares float32 rows a detour through float64.
bool suits_float32(const Base& centers) {
  const double largest = centers.dataset.range.largest;
  if (centers.metric() != Metric::l2 || centers.frame.clamps() || largest < 0x1p-60 || largest > 0x1p60) return false;
  const auto* first = static_cast<const double*>(centers.dataset.raw.view().data());
  for (int64_t col = 0; col < centers.cols(); ++col) {
    if (std::abs(first[col] - centers.frame.unscaled_origin(col)) > largest * 0x1p-16) return true;
  }
  return false;
}

}  // namespace

Kernel<kernels::PairDistances> center_distances(Target target, const Array& rows, Metric metric) {
  return {target, rows.type, order_variant(rows.cols()),
          metric == Metric::l2 ? table::squared_distances : table::cosine_distances};
}

// Each copy of a kernel's call would add a kilobyte to a small program.
[[gnu::noinline]] void DirectSearch::operator()(const Array& rows, const Array& centers, int32_t* labels,
                                                double* distances) const {
  const Kernel<kernels::Argmin>& argmin = rows.type == ElementType::float32 ? floats : doubles;
  argmin({rows, centers, std::span(labels, rows.rows()), Array::vector(distances, rows.rows())});
}

NarrowPacking::NarrowPacking(Target target, const Dataset& centers)
    : target_(target),
      exact_(as_array(centers)),
      largest_(kHeadroom * centers.range.largest),
      frame_(float32_frame(centers, largest_)),
      nearest_(target, ElementType::float32, "products", table::nearest_narrow_variants::products),
      tile_(nearest_.parameter("tile")),
      centers_(target, exact_, frame_.centering(ElementType::float64), frame_.slack(), true,
               nearest_.parameter("panel")),
      run_(centers_.run(0, centers.rows())) {}

void NarrowPacking::label(const Rows& rows, const Array& tile, double largest, int32_t* labels,
                          Scratch& scratch) const {
  // One line more than the tiles, so that the columns do not share cache sets.
  const int64_t count = tile.rows(), cols = tile.cols(), padded = round_up(count, tile_), stride = padded + 16;
  // Room for any values, whichever of the ways below these take.
  float* columns = scratch.columns.reserve(stride * cols, 0.0F);
  const Nearest out = scratch.nearest.reserve(count);
  int32_t* listed = scratch.doubts.reserve(count);
  double* distances = scratch.distances.reserve(count);
  scratch.doubtful.converted.reserve(count * cols * element_size(tile.type) + 64);
  if (largest > largest_) return direct_(tile, exact_, labels, distances);

  Kernel<kernels::ToColumns>(target_, tile.type, "float32", table::to_columns_variants::float32)(
      {tile, frame_.centering(tile.type), Array::matrix(columns, cols, count, stride)});
  nearest_({Array::matrix(columns, cols, padded, stride), run_, frame_.rounding(), out.first(padded)});
  std::copy_n(out.position, count, labels);
  const Indices doubts = list_rows(static_cast<int>(count), listed,
                                   [second = out.second, upper = out.upper](int i) { return second[i] <= upper[i]; });
  if (doubts.empty()) return;
  direct_(rows.gather(0, doubts, scratch.doubtful), exact_, out.position, distances);
  for (size_t i = 0; i < doubts.size(); ++i) labels[doubts[i]] = out.position[i];
}

WidePacking::WidePacking(Context& context, const Dataset& centers, Scratch& scratch)
    : target_(context.target()), base_(centers) {
  const int64_t k = centers.rows();
  if (suits_float32(base_)) base_.frame = float32_frame(centers, base_.dataset.coordinate_bound);
  if (k >= kLeastByteCenters && centers.cols() > kNarrowCols && centers.cols() <= kMaxByteCols) {
    pack(context, ElementType::uint8);
    // The centers stand in for the rows, so that what a call allocates does not depend on its values.
    constexpr int kProbes = 8;
    const auto* first = static_cast<const double*>(centers.raw.view().data());
    const Dataset probes = plain_dataset(
        context, "centers", {first, kProbes, centers.cols(), k / kProbes * centers.cols()}, centers.metric);
    std::array<int32_t, kProbes> labels{};
    const int64_t doubts = label(probes, probes.raw.read(0, kProbes, scratch.rows), labels.data(), scratch);
    if (doubts <= kProbes * k / kCentersPerDoubt) return;
  }
  pack(context, ElementType::float32);
}

void WidePacking::pack(Context& context, ElementType type) {
  packed_.pack(context, base_, {0, base_.rows()}, type);
  run_ = packed_.panels().run(0, base_.rows());
  few_ = many_.emplace(target_, type, "");
  if (!Kernel<kernels::ScoresWide>::exists(target_, type, "few")) return;
  const Schedule few(target_, type, "few");
  if (Panels::Layout::of(few.kernel) == packed_.panels().layout()) few_ = few;
}

int WidePacking::block_rows() const {
  const int64_t rows = std::clamp(kBlockScores / std::max(base_.rows(), base_.cols()), kFewestRows, kMostRows);
  return static_cast<int>(round_up(rows, many_->tile_rows));
}

void WidePacking::score(int count, Scratch& scratch) const {
  const Schedule& schedule = count <= few_->tile_rows ? *few_ : *many_;
  const int64_t size = packed_.panels().layout().panel, stride = round_up(base_.rows(), size);
  const int64_t padded = round_up(count, schedule.tile_rows);
  // The slack is in the norms, and the margin plays no part in a score.
  schedule.kernel(
      {.rows = scratch.block.listed(0, count),
       .centers = *run_,
       .rounding = {0.0F, 0.0F},
       .scores = Array(scratch.scores.reserve(padded * stride), {{size}, {stride / size, size}, {padded, stride}}),
       .minima = Array::matrix(scratch.minima.reserve(padded * size), padded, size),
       .lowest = std::span(scratch.lowest.reserve(padded), padded)});
}

int64_t WidePacking::label(const Dataset& rows, const Array& tile, int32_t* labels, Scratch& scratch) const {
  const auto count = static_cast<int>(rows.rows());
  scratch.block.load(target_, base_, packed_, rows, {0, 0, count});
  score(count, scratch);

  // Rows have few doubts each, so they share the kernel's calls, where a search makes one for each query.
  int32_t *pair_rows = scratch.pair_rows.reserve(kMaxBlockRows),
          *pair_labels = scratch.pair_labels.reserve(kMaxBlockRows);
  double *distances = scratch.pair_distances.reserve(kMaxBlockRows), *best = scratch.best.reserve(count);
  int64_t pairs = 0, confirmed = 0;
  const auto confirm = [&] {
    center_distances(target_, tile, base_.metric())({tile, Indices(pair_rows, pairs), as_array(base_.dataset),
                                                     Indices(pair_labels, pairs), std::span(distances, pairs)});
    for (int64_t i = 0; i < pairs; ++i) {
      const int32_t row = pair_rows[i];
      if (std::pair(distances[i], pair_labels[i]) >= std::pair(best[row], labels[row])) continue;
      best[row] = distances[i];
      labels[row] = pair_labels[i];
    }
    confirmed += std::exchange(pairs, 0);
  };
  const auto list = [&](int32_t row, int64_t center) {
    pair_rows[pairs] = row;
    pair_labels[pairs] = static_cast<int32_t>(center);
    if (++pairs == kMaxBlockRows) confirm();
  };

  const int64_t k = base_.rows();
  const int size = packed_.panels().layout().panel;
  for (int row = 0; row < count; ++row) {
    const float *scores = &scratch.scores[row * round_up(k, size)], *minima = &scratch.minima[row * size];
    const float lowest = scratch.lowest[row];
    // Which lane leads is a coin toss, so these loops do not branch.
    int leading_lane = 0, close_lanes = 0;
    for (int lane = 0; lane < size; ++lane) leading_lane = std::max(leading_lane, minima[lane] == lowest ? lane : 0);
    int64_t leader = leading_lane;
    while (scores[leader] != lowest) leader += size;
    const float limit = scratch.block.tolerance(row).limit(scratch.block.worst_case(row, leader, lowest, *run_));
    for (int lane = 0; lane < size; ++lane) close_lanes += minima[lane] <= limit ? 1 : 0;
    labels[row] = static_cast<int32_t>(leader);
    best[row] = std::numeric_limits<double>::infinity();
    bool alone = true;
    const int first_lane = close_lanes == 1 ? leading_lane : 0, end_lane = close_lanes == 1 ? leading_lane + 1 : size;
    for (int lane = first_lane; lane < end_lane; ++lane) {
      if (minima[lane] > limit) continue;
      for (int64_t center = lane; center < k; center += size) {
        if (scores[center] > limit || center == leader) continue;
        if (std::exchange(alone, false)) list(row, leader);
        list(row, center);
      }
    }
  }
  if (pairs > 0) confirm();
  return confirmed;
}

}  // namespace nearkit::detail
