#include "interpolate/wide.h"

#include "data/convert.h"
#include "data/rows.h"
#include "interpolate/weigher.h"

namespace nearkit::detail {
namespace {

/// The neighbours of one search take about this much, or an eighth of a memory limit.
constexpr int64_t kChunkBytes = 16 << 20;
constexpr int kBatchRows = 256;

/// A block of a search's rows, laid out for the kernels.
class Transposer {
 public:
  Neighbors operator()(const NearestResult& found, int64_t first, const Block& block, const Reach& reach) {
    const int64_t rows = round_up(block.size, kGroupRows);
    const Neighbors near{.rows = rows,
                         .stride = rows,
                         .slots = reach.k,
                         .queries = numbers_.reserve(rows),
                         .at = nullptr,
                         .distances = distances_.reserve(rows * reach.k),
                         .positions = positions_.reserve(rows * reach.k),
                         .points = {points_.reserve(rows * reach.k), static_cast<size_t>(rows * reach.k)}};
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t from = block.begin + std::min<int64_t>(row, block.size - 1);
      numbers_[row] = first + from;
      for (int64_t slot = 0, to = row; slot < reach.k; ++slot, to += rows) {
        const double distance = found.distances(from, slot);
        distances_[to] = distance <= reach.limit ? distance : kAbsent;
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

void interpolate_wide(Context& context, const KnownPoints& known, const MatrixView& queries,
                      InterpolateResult& result) {
  const double limit = squared_limit(kCoincident);
  SearchOptions options{.k = std::min<int64_t>(known.k + int64_t{1}, known.count)};
  NearestResult found;
  int64_t first = 0;

  // The extra neighbour mostly shows that no more points coincide.
  const auto coincident = [&](int64_t query, std::vector<Hit>& hits) {
    NearestResult more;
    const NearestResult* lists = &found;
    int64_t row = query - first;
    while (lists->indices.cols < known.count && lists->distances(row, lists->indices.cols - 1) <= limit) {
      more = known.wide->search(row_range(queries, query, 1),
                                {.k = std::min(8 * lists->indices.cols, known.count),
                                 .execution = {.threads = 1, .target = options.execution.target}});
      lists = &more;
      row = 0;
    }
    hits.clear();
    for (int64_t slot = 0; slot < lists->indices.cols && lists->distances(row, slot) <= limit; ++slot) {
      hits.push_back({lists->distances(row, slot), static_cast<int32_t>(lists->indices(row, slot)), 0});
    }
  };
  const auto place = [&](int64_t query) {
    std::vector<double> at(queries.cols());
    convert_rows(queries, query, 1, ElementType::float64, at.data());
    return at;
  };
  Weigher weigher(context, known, queries.rows(), {.coincident = coincident, .place = place}, result);

  const Execution execution = options.execution = context.inner_execution();
  const int64_t room = execution.memory > 0 ? std::min(execution.memory / 8, kChunkBytes) : kChunkBytes;
  const int64_t chunk = std::clamp<int64_t>(room / (16 * options.k), 1, queries.rows());
  const auto batch_rows = static_cast<int>(std::clamp<int64_t>(64 * kBatchRows / options.k, kGroupRows, kBatchRows));
  if (execution.progress) {
    options.execution.progress = [&](const Progress&) {
      return execution.progress({"interpolate", first, queries.rows()});
    };
  }
  PerWorker<Transposer> transposers(context);
  for (; first < queries.rows(); first += chunk) {
    context.report({"interpolate", first, queries.rows()});
    found = {};
    found = known.wide->search(row_range(queries, first, std::min(chunk, queries.rows() - first)), options);
    context.for_blocks(found.indices.rows, batch_rows, [&](const Block& block, int worker) {
      weigher(transposers[worker](found, first, block, weigher.reach()), worker);
    });
  }
}

}  // namespace nearkit::detail
