
#include "data/convert.h"
#include "jobs/interpolate/weigher.h"
#include "jobs/neighbors/nearest.h"

namespace nearkit::detail {
namespace {

/// The neighbours of one search take about this much, or an eighth of a memory limit.
constexpr int64_t kChunkBytes = 16 << 20;
constexpr int kBatchRows = 256;

/// A block of a search's rows, laid out for the kernels.
class Transposer {
 public:
  NeighborTable operator()(const NearestResult& found, int64_t first, const Block& block,
                           const Neighborhood& neighborhood) {
    const int64_t rows = round_up(block.size, kGroupRows);
    const NeighborTable near{
        .rows = rows,
        .stride = rows,
        .slots = neighborhood.k,
        .queries = numbers_.reserve(rows),
        .at = nullptr,
        .distances = distances_.reserve(rows * neighborhood.k),
        .positions = positions_.reserve(rows * neighborhood.k),
        .points = {points_.reserve(rows * neighborhood.k), static_cast<size_t>(rows * neighborhood.k)}};
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t from = block.begin + std::min<int64_t>(row, block.size - 1);
      numbers_[row] = first + from;
      for (int64_t slot = 0, to = row; slot < neighborhood.k; ++slot, to += rows) {
        const double distance = found.distances(from, slot);
        distances_[to] = distance <= neighborhood.limit ? distance : kAbsent;
        positions_[to] = static_cast<int32_t>(to);
        points_[to] = static_cast<int32_t>(found.indices(from, slot));
      }
    }
    return near;
  }

 private:
  Storage<int64_t> numbers_;
  Storage<double> distances_;
  Storage<int32_t> positions_, points_;
};

}  // namespace

void interpolate_wide(Context& context, const KnownPoints& known, const Dataset& queries, InterpolateResult& result) {
  const double limit = squared_limit(kCoincident);
  const int64_t slots = std::min(known.k + int64_t{1}, known.count);
  const auto search = [&](int64_t begin, int64_t count, int64_t k, const Allowance& allowance) {
    Context inner(context, allowance);
    const Dataset some = queries.part(context.target(), begin, count);
    return nearest(inner, {known.wide->base, some}, known.wide->packing, k, Methods::from_environment());
  };
  NearestResult found;
  int64_t first = 0;

  // The extra neighbour mostly shows that no more points coincide.
  const auto coincident = [&](int64_t query, std::vector<TreeNeighbor>& neighbors) {
    NearestResult more;
    const NearestResult* lists = &found;
    int64_t row = query - first;
    while (lists->indices.cols < known.count && lists->distances(row, lists->indices.cols - 1) <= limit) {
      more = search(query, 1, std::min(8 * lists->indices.cols, known.count), {.threads = 1});
      lists = &more;
      row = 0;
    }
    neighbors.clear();
    for (int64_t slot = 0; slot < lists->indices.cols && lists->distances(row, slot) <= limit; ++slot) {
      neighbors.push_back({lists->distances(row, slot), static_cast<int32_t>(lists->indices(row, slot)), 0});
    }
  };
  const auto place = [&](int64_t query) {
    std::vector<double> at(queries.cols());
    convert_rows(queries.raw.view(), query, 1, ElementType::float64, at.data());
    return at;
  };
  Weigher weigher(context, known, queries.rows(), {.coincident = coincident, .place = place}, result);

  const Allowance all{.threads = context.workers(), .memory = context.memory_left()};
  const int64_t room = all.memory > 0 ? std::min(all.memory / 8, kChunkBytes) : kChunkBytes;
  const int64_t chunk = std::clamp<int64_t>(room / (16 * slots), 1, queries.rows());
  const auto batch_rows = static_cast<int>(std::clamp<int64_t>(64 * kBatchRows / slots, kGroupRows, kBatchRows));
  PerWorker<Transposer> transposers(context);
  for (; first < queries.rows(); first += chunk) {
    context.report({"interpolate", first, queries.rows()});
    found = {};
    found = search(first, std::min(chunk, queries.rows() - first), slots, all);
    context.for_blocks(found.indices.rows, batch_rows, [&](const Block& block, int worker) {
      weigher(transposers[worker](found, first, block, weigher.neighborhood()), worker);
    });
  }
}

}  // namespace nearkit::detail
