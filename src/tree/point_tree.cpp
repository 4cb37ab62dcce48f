#include "tree/point_tree.h"

#include <bit>
#include <optional>

#include "data/convert.h"
#include "tree/batch.h"

namespace nearkit::detail {
namespace {

/// A rectangle of a grid's cells.
struct CellRegion {
  const Cells* cells;
  int64_t col, row, width, height;

  [[nodiscard]] int64_t size() const { return width * height; }

  [[nodiscard]] Box<2> box() const {
    return {{cells->x(col), cells->y(row + height - 1)}, {cells->x(col + width - 1), cells->y(row)}};
  }

  /// At a power of two, so that groups are full.
  [[nodiscard]] std::array<CellRegion, 2> halves() const {
    const auto front = [](int64_t side) { return static_cast<int64_t>(std::bit_floor<uint64_t>(side - 1)); };
    const bool wide =
        static_cast<double>(width) * cells->cell_width > static_cast<double>(height) * cells->cell_height * 1.01;
    if (height == 1 || (wide && width > 1)) {
      return {
          {{cells, col, row, front(width), height}, {cells, col + front(width), row, width - front(width), height}}};
    }
    return {
        {{cells, col, row, width, front(height)}, {cells, col, row + front(height), width, height - front(height)}}};
  }

  template <class F>
  void for_each(const F& f) const {
    const Cells grid = *cells;
    const int64_t left = col, top = row, columns = width, rows = height;
    for (int64_t j = 0; j < rows; ++j) {
      const double y = grid.y(top + j);
      const int64_t first = (top + j) * grid.width + left;
      for (int64_t i = 0; i < columns; ++i) f(j * columns + i, Point<2>{grid.x(left + i), y}, first + i);
    }
  }
};

/// One thread's share of a search: halves regions of queries until their lists are short.
template <int D>
class Tiler {
 public:
  Tiler(const TreeJob<D>& job, int worker) : job_(job), stack_(job.tree, job.neighborhood), batch_(job, worker) {}

  template <class Region>
  void take(const Region& region) {
    if (region.size() < kGroupRows) return take_singly(region);
    const Tiling& tiling = job_.tiling;
    Candidates list;
    if (region.size() <= tiling.gather_queries &&
        stack_.gather(region.box(), tiling.most_points(region.size(), job_.neighborhood.k), list)) {
      return take(region, list);
    }
    for (const Region& half : region.halves()) take(half);
  }

  void flush() { batch_.flush(); }

 private:
  template <class Region>
  void take(const Region& region, const Candidates& list) {
    const Tiling& tiling = job_.tiling;
    const bool fits = list.count <= kLongestList && region.size() <= tiling.batch_rows &&
                      !Tiling::is_too_coarse(list, job_.neighborhood.k);
    const bool smallest = region.size() <= kGroupRows;
    if (fits && (smallest || !tiling.worth_halving(region.size(), list.count, job_.neighborhood.k))) {
      return batch_.add_tile(region, stack_, list);
    }
    if (smallest) return take_singly(region);
    for (const Region& half : region.halves()) take(half, stack_.narrow(list, half.box()));
  }

  template <class Region>
  void take_singly(const Region& region) {
    region.for_each([&](int64_t, const Point<D>& at, int64_t query) { batch_.add_single({at, query}); });
  }

  const TreeJob<D>& job_;
  CandidateStack<D> stack_;
  Batch<D> batch_;
};

/// A search on all the threads. It holds their memory while it lasts.
template <int D>
class Tilers {
 public:
  Tilers(Context& context, const KdTree<D>& tree, int64_t queries, const Neighborhood& neighborhood,
         const UseNeighbors& use)
      : context_(context),
        job_(make_job(context, tree, queries, neighborhood, use)),
        tilers_(context),
        queries_(queries) {
    report(0);
    const int64_t busy = std::min<int64_t>(context.workers(), ceil_div(2 * queries, job_.tiling.block_queries));
    hold(busy * Batch<D>::bytes(job_, queries));
  }
  Tilers(const Tilers&) = delete;
  Tilers& operator=(const Tilers&) = delete;
  ~Tilers() { context_.release_memory(held_); }

  [[nodiscard]] int block_queries() const { return job_.tiling.block_queries; }

  void hold(int64_t bytes) {
    held_ += bytes;
    context_.require_memory(bytes);
  }

  template <class Region>
  void take(const Region& region, int worker) {
    std::optional<Tiler<D>>& tiler = tilers_[worker];
    (tiler ? *tiler : tiler.emplace(job_, worker)).take(region);
    const int64_t done = done_ += region.size();
    if (worker != 0 || done < reported_ + std::max<int64_t>(queries_ / 100, 1 << 16)) return;
    reported_ = done;
    report(done);
  }

  void flush() {
    for (int worker = 0; worker < tilers_.size(); ++worker) {
      if (std::optional<Tiler<D>>& tiler = tilers_[worker]) tiler->flush();
    }
  }

 private:
  void report(int64_t done) { context_.report({job_.neighborhood.stage, done, queries_}); }

  static TreeJob<D> make_job(const Context& context, const KdTree<D>& tree, int64_t queries,
                             const Neighborhood& neighborhood, const UseNeighbors& use) {
    const Kernel<kernels::ShortestDistances> kernel(context.kernel_target(), ElementType::float64);
    return {tree, neighborhood, kernel, Tiling(context, queries, neighborhood.k, kernel.parameter("slots")), use};
  }

  Context& context_;
  TreeJob<D> job_;
  PerWorker<std::optional<Tiler<D>>> tilers_;
  int64_t queries_, reported_ = 0, held_ = 0;
  std::atomic<int64_t> done_ = 0;
};

template <int D>
void read_records(Context& context, const ReadRows& read, int cols, int64_t first, std::span<Record<D>> records) {
  constexpr int kRows = 1024;
  // Few points are not worth starting the threads for.
  context.for_blocks(std::ssize(records), 16 * kRows, [&](const Block& block, int) {
    std::array<double, size_t{D} * kRows> rows;
    for (int64_t begin = block.begin, end = begin + block.size; begin < end; begin += kRows) {
      const auto count = static_cast<int>(std::min<int64_t>(kRows, end - begin));
      read(first + begin, count, rows.data());
      for (int i = 0; i < count; ++i) {
        Record<D>& record = records[begin + i];
        for (int d = 0; d < D; ++d) record.at[d] = d < cols ? rows[i * cols + d] : 0;
        record.index = first + begin + i;
      }
    }
  });
}

template <int D>
std::shared_ptr<const KdTree<D>> build(Context& context, int64_t rows, int cols, const ReadRows& read) {
  const int64_t estimate = PointTree::building_bytes(rows, cols);
  context.require_memory(estimate);
  Storage<Record<D>> records(rows);
  read_records(context, read, cols, 0, std::span(records.data(), rows));
  auto tree = std::make_shared<const KdTree<D>>(context, std::move(records), static_cast<int32_t>(rows));
  context.release_memory(estimate);
  context.require_memory(tree->bytes());
  return tree;
}

template <int D>
void search_list(Context& context, const KdTree<D>& tree, int cols, int64_t count, const ReadRows& read,
                 const Neighborhood& neighborhood, const UseNeighbors& use, int64_t chunk) {
  Tilers<D> tilers(context, tree, count, neighborhood, use);
  constexpr int64_t kBytes = sizeof(Record<D>);
  chunk = std::min(chunk, count);
  while (chunk > tilers.block_queries() && !context.fits(chunk * kBytes)) chunk = ceil_div(chunk, 2);
  tilers.hold(chunk * kBytes);
  const Storage<Record<D>> room(chunk);
  for (int64_t first = 0; first < count; first += chunk) {
    const std::span records(room.data(), std::min(chunk, count - first));
    read_records(context, read, cols, first, records);
    const std::vector<Piece> pieces = cut_up(context, records, tilers.block_queries());
    context.parallel(std::ssize(pieces), [&](int64_t i, int worker) {
      const auto [begin, end, children, depth] = pieces[i];
      if (children == 0) tilers.take(ListRegion<D>{records.subspan(begin, end - begin), depth}, worker);
    });
  }
  tilers.flush();
}

ReadRows rows_of(const MatrixView& view) {
  return [=](int64_t begin, int count, double* out) { convert_rows(view, begin, count, ElementType::float64, out); };
}

}  // namespace

PointTree::PointTree(Context& context, const MatrixView& points)
    : PointTree(context, points.rows(), static_cast<int>(points.cols()), rows_of(points)) {}

PointTree::PointTree(Context& context, int64_t rows, int cols, const ReadRows& read)
    : cols_(cols),
      plane_(cols < 3 ? build<2>(context, rows, cols, read) : nullptr),
      space_(cols < 3 ? nullptr : build<3>(context, rows, cols, read)) {}

/// The nodes take about a quarter as much as the records, and twice that while they are put together.
int64_t PointTree::building_bytes(int64_t rows, int64_t cols) {
  return rows * static_cast<int64_t>(cols < 3 ? sizeof(Record<2>) : sizeof(Record<3>)) * 3 / 2;
}

int64_t PointTree::searching_bytes(const Context& context, int64_t k) {
  constexpr int64_t kBatchBytes = 4 << 20, kBytesOfNeighbor = 1024;
  return context.workers() * (kBatchBytes + kBytesOfNeighbor * k);
}

int64_t PointTree::bytes() const { return plane_ ? plane_->bytes() : space_->bytes(); }

void PointTree::nearest(Context& context, const MatrixView& queries, int64_t k, int64_t* indices, double* distances,
                        bool own_rows) const {
  const auto copy = [&](const NeighborTable& near, int) {
    for (int64_t row = 0; row < near.rows; ++row) {
      const int64_t query = near.queries[row];
      for (int at = 0, slot = 0; at < k; ++at, ++slot) {
        if (own_rows && near.index(row, slot) == query) ++slot;
        indices[query * k + at] = near.index(row, slot);
        distances[query * k + at] = near.distance(row, slot);
      }
    }
  };
  search(context, queries.rows(), rows_of(queries), {.k = static_cast<int>(k) + (own_rows ? 1 : 0), .stage = "nearest"},
         copy);
}

void PointTree::search(Context& context, int64_t count, const ReadRows& read, const Neighborhood& neighborhood,
                       const UseNeighbors& use, int64_t chunk) const {
  plane_ ? search_list(context, *plane_, cols_, count, read, neighborhood, use, chunk)
         : search_list(context, *space_, cols_, count, read, neighborhood, use, chunk);
}

void PointTree::search(Context& context, const Cells& cells, const Neighborhood& neighborhood,
                       const UseNeighbors& use) const {
  Tilers<2> tilers(context, *plane_, cells.width * cells.rows, neighborhood, use);
  const int64_t block = tilers.block_queries();
  const int64_t height = std::min(cells.rows, std::max<int64_t>(std::lround(std::sqrt(block)), block / cells.width));
  const auto width = static_cast<int64_t>(std::bit_ceil<uint64_t>(ceil_div(block, height)));
  const int64_t across = ceil_div(cells.width, width);
  context.parallel(across * ceil_div(cells.rows, height), [&](int64_t i, int worker) {
    const int64_t col = i % across * width, row = i / across * height;
    tilers.take(CellRegion{&cells, col, row, std::min(width, cells.width - col), std::min(height, cells.rows - row)},
                worker);
  });
  tilers.flush();
}

void PointTree::within(const NeighborTable& near, int64_t row, const Neighborhood& neighborhood,
                       std::vector<TreeNeighbor>& neighbors) const {
  const auto at = [&](int col) { return near.at[col * near.stride + row]; };
  plane_ ? plane_->within({at(0), at(1)}, neighborhood, neighbors)
         : space_->within({at(0), at(1), at(2)}, neighborhood, neighbors);
}

}  // namespace nearkit::detail
