#include "search/boxes.h"

#include <bit>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "data/convert.h"
#include "search/costs.h"

namespace nearkit::detail {

namespace {

/// Finer leaves leave fewer rows near a border, but each costs as much in a pass as labelling some dozens of rows.
constexpr std::array<int64_t, kMostBoxCols> kLeavesPerCenter{96, 24, 24, 24};
constexpr int64_t kLeastLeafRows = 48, kMostLeaves = 1 << 16;
constexpr int64_t kSamplesPerLeaf = 4;

/// With more centers for each leaf, too many of them are left to measure.
constexpr int64_t kMostLeafCenters = 16;

/// By the number of columns, the cycles that sorting a row takes, and those that a pass then spends on it.
constexpr std::array<double, kMostBoxCols> kSorting{20, 60, 60, 60}, kPassInBoxes{0.5, 3, 8, 14};

template <class T, int kCols>
using Row = std::array<T, kCols>;

/// Rows above `value` in that column go to the second child.
struct Split {
  double value = 0;
  int32_t col = 0;
};

template <class T, int kCols>
RowBox box_of(std::span<const Row<T, kCols>> points) {
  Row<T, kCols> low, high;
  low.fill(std::numeric_limits<T>::max());
  high.fill(std::numeric_limits<T>::lowest());
  for (const Row<T, kCols>& point : points) {
    for (int col = 0; col < kCols; ++col) {
      low[col] = std::min(low[col], point[col]);
      high[col] = std::max(high[col], point[col]);
    }
  }
  RowBox box{};
  std::ranges::copy(low, box.low.begin());
  std::ranges::copy(high, box.high.begin());
  return box;
}

/// Halves a sample along its longest side, as judged by a few of its points. Returns the size of the first half.
size_t halve(std::span<Point<kMostBoxCols>> sample, Split& split) {
  if (sample.empty()) return 0;
  std::array<Point<kMostBoxCols>, 31> room;
  const std::span few = std::span(room).first(std::min(room.size(), sample.size()));
  for (size_t i = 0; i < few.size(); ++i) few[i] = sample[i * sample.size() / few.size()];
  const RowBox box = box_of<double, kMostBoxCols>(few);
  const int longest = box.longest_side();
  const auto middle = few.begin() + (std::ssize(few) - 1) / 2;
  std::ranges::nth_element(few, middle, {}, [=](const Point<kMostBoxCols>& point) { return point[longest]; });
  // Where most values are the highest, only a split below it divides anything.
  split = {
      (*middle)[longest] < box.high[longest] ? (*middle)[longest] : std::midpoint(box.low[longest], box.high[longest]),
      longest};

  size_t first = 0;
  for (Point<kMostBoxCols>& point : sample) {
    const bool is_first = point[longest] <= split.value;
    std::swap(point, sample[first]);
    first += is_first ? 1 : 0;
  }
  return first;
}

std::vector<Split> find_splits(Context& context, const Rows& rows, int32_t leaves) {
  std::vector<Point<kMostBoxCols>> sample(std::min(rows.count(), kSamplesPerLeaf * leaves));
  context.for_blocks(std::ssize(sample), kMaxBlockRows, [&](const Block& block, int) {
    // Evenly spread but for a jitter, which keeps a period in the data from showing.
    const int64_t step = rows.count() / std::ssize(sample);
    std::vector<int32_t> picks(block.size);
    for (int64_t i = block.begin; int32_t& pick : picks) {
      pick = static_cast<int32_t>(i * rows.count() / std::ssize(sample) + (i * 0x9e3779b9 >> 16) % step);
      ++i;
    }
    std::vector<double> values(block.size * rows.cols());
    convert_rows(rows.view(), 0, picks, ElementType::float64, values.data());
    for (int i = 0; i < block.size; ++i)
      std::copy_n(&values[i * rows.cols()], rows.cols(), sample[block.begin + i].begin());
  });

  std::vector<Split> splits(leaves);
  std::vector<std::span<Point<kMostBoxCols>>> parts(2 * leaves);
  parts[1] = sample;
  for (int32_t level = 1; level < leaves; level *= 2) {
    context.for_blocks(level, std::max(level / 64, 1), [&](const Block& nodes, int) {
      for (int64_t node = level + nodes.begin; node < level + nodes.begin + nodes.size; ++node) {
        const size_t first = halve(parts[node], splits[node]);
        parts[2 * node] = parts[node].first(first);
        parts[2 * node + 1] = parts[node].subspan(first);
      }
    });
  }
  return splits;
}

/// Decides each row's leaf. Any rule gives right labels, since the boxes are made from the rows that they got.
struct Tree {
  std::vector<Split> splits;
  /// For one column, a short cut: the leaf for each value of the top 16 bits of a float32 distance from the first
  /// split.
  std::vector<uint16_t> by_key;

  Tree(std::vector<Split> found, const Rows& rows) : splits(std::move(found)) {
    constexpr uint32_t kKeys = 1 << 16, kInfinite = 0x7f80;
    if (rows.cols() > 1 || rows.count() < 16 * kKeys || splits.size() < 2) return;
    // In one column the leaves are in order, so each sign's keys walk along them.
    std::vector<double> borders;
    const std::function<void(size_t)> list = [&](size_t node) {
      if (node >= splits.size()) return;
      list(2 * node);
      borders.push_back(splits[node].value - splits[1].value);
      list(2 * node + 1);
    };
    list(1);
    by_key.resize(kKeys);
    size_t above = borders.size() / 2, below = above;
    for (uint32_t key = 0; key <= kInfinite; ++key) {
      const auto distance = std::bit_cast<float>(key << 16);
      while (above < borders.size() && distance > borders[above]) ++above;
      while (below > 0 && -distance <= borders[below - 1]) --below;
      by_key[key] = static_cast<uint16_t>(above);
      by_key[key | kKeys / 2] = static_cast<uint16_t>(below);
    }
  }
};

/// Several rows descend side by side, since each step waits for the one before.
template <class T, int kCols>
void find_leaves(const Array& rows, const Tree& tree, int32_t* leaves) {
  const std::span<const Split> splits = tree.splits;
  if (kCols == 1 && !tree.by_key.empty()) {
    for (int64_t row = 0; row < rows.rows(); ++row) {
      const auto distance =
          static_cast<float>(static_cast<const T*>(rows.data)[row * rows.dims[1].stride] - splits[1].value);
      leaves[row] = tree.by_key[std::bit_cast<uint32_t>(distance) >> 16];
    }
    return;
  }
  constexpr int kTogether = 8;
  const int depth = std::countr_zero(splits.size());
  for (int64_t first = 0; first < rows.rows(); first += kTogether) {
    std::array<Row<double, kCols>, kTogether> points;
    std::array<size_t, kTogether> nodes;
    for (int i = 0; i < kTogether; ++i) {
      std::copy_n(static_cast<const T*>(rows.data) + std::min(first + i, rows.rows() - 1) * rows.dims[1].stride, kCols,
                  points[i].begin());
      nodes[i] = 1;
    }
    for (int level = 0; level < depth; ++level) {
#pragma GCC unroll 8
      for (int i = 0; i < kTogether; ++i) {
        const Split& split = splits[nodes[i]];
        nodes[i] = 2 * nodes[i] + (points[i][kCols == 1 ? 0 : split.col] > split.value ? 1 : 0);
      }
    }
    for (int64_t i = 0; i < std::min<int64_t>(kTogether, rows.rows() - first); ++i)
      leaves[first + i] = static_cast<int32_t>(nodes[i] - splits.size());
  }
}

template <class T, int kCols>
void scatter(const Array& rows, int32_t* places, int32_t* free_places, std::byte* sorted) {
  const T* row = static_cast<const T*>(rows.data);
  for (int32_t& place : std::span(places, rows.rows())) {
    place = free_places[place]++;
    std::memcpy(sorted + place * kBytes<Row<T, kCols>>, row, sizeof(Row<T, kCols>));
    row += rows.dims[1].stride;
  }
}

template <class T, int kCols>
RowBox box_of_rows(const std::byte* rows, int32_t begin, int32_t end) {
  const auto* points = reinterpret_cast<const Row<T, kCols>*>(rows);
  return box_of<T, kCols>({points + begin, points + end});
}

/// The loops over all the rows, for one type and width.
struct Loops {
  void (*find_leaves)(const Array&, const Tree&, int32_t*);
  void (*scatter)(const Array&, int32_t*, int32_t*, std::byte*);
  RowBox (*box_of_rows)(const std::byte*, int32_t, int32_t);
};

template <class T, int kCols = kMostBoxCols>
Loops loops_for(int64_t cols) {
  if constexpr (kCols > 1) {
    if (cols < kCols) return loops_for<T, kCols - 1>(cols);
  }
  return {find_leaves<T, kCols>, scatter<T, kCols>, box_of_rows<T, kCols>};
}

}  // namespace

/// A counting sort. Each part of the rows has its own stretch of every leaf.
void Boxes::sort_rows(Context& context, const Rows& rows) {
  const Loops loops = rows.type() == ElementType::uint8     ? loops_for<uint8_t>(rows.cols())
                      : rows.type() == ElementType::float32 ? loops_for<float>(rows.cols())
                                                            : loops_for<double>(rows.cols());
  const Tree tree(find_splits(context, rows, leaves_), rows);
  const int64_t count = rows.count(), row_bytes = rows.cols() * element_size(rows.type());
  const int64_t parts = std::clamp<int64_t>(count / (8 * int64_t{leaves_}), 1, 4 * int64_t{context.workers()});
  std::vector<int32_t> next(parts * leaves_);
  PerWorker<RowScratch> scratch(context);
  const auto for_tiles = [&](const auto& visit) {
    context.for_blocks(count, static_cast<int>(ceil_div(count, parts)), [&](const Block& part, int worker) {
      for (int64_t begin = part.begin, end = begin + part.size; begin < end; begin += kMaxBlockRows) {
        visit(rows.read(begin, std::min<int64_t>(kMaxBlockRows, end - begin), scratch[worker]), &places_[begin],
              &next[part.index * leaves_]);
      }
    });
  };

  places_.reserve(count);
  for_tiles([&](const Array& tile, int32_t* leaves, int32_t* sizes) {
    loops.find_leaves(tile, tree, leaves);
    for (const int32_t leaf : std::span(leaves, tile.rows())) ++sizes[leaf];
  });
  starts_.assign(leaves_ + 1, 0);
  const auto counts_of = [&](int64_t part) { return std::span(next).subspan(part * leaves_, leaves_); };
  for (int64_t part = 0; part < parts; ++part)
    std::ranges::transform(counts_of(part), starts_, starts_.begin(), std::plus());
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0);
  std::vector<int32_t> free = starts_;
  for (int64_t part = 0; part < parts; ++part) {
    for (auto place = free.begin(); int32_t& size : counts_of(part)) {
      *place += std::exchange(size, *place);
      ++place;
    }
  }
  std::byte* sorted = rows_.reserve((count + kRowPadding) * row_bytes);
  for_tiles([&](const Array& tile, int32_t* places, int32_t* free_places) {
    loops.scatter(tile, places, free_places, sorted);
  });
  std::fill_n(sorted + count * row_bytes, kRowPadding * row_bytes, std::byte{0});

  boxes_.reserve(2 * int64_t{leaves_});
  context.for_blocks(leaves_, std::max(leaves_ / 64, 1), [&](const Block& block, int) {
    for (int64_t leaf = block.begin; leaf < block.begin + block.size; ++leaf) {
      boxes_[leaves_ + leaf] = loops.box_of_rows(sorted, starts_[leaf], starts_[leaf + 1]);
    }
  });
  for (int64_t node = leaves_ - 1; node > 0; --node) {
    boxes_[node] = boxes_[2 * node];
    boxes_[node].include(boxes_[2 * node + 1]);
  }
}

void Boxes::sort_weights(Context& context, const Dataset& given) {
  if (given.times != nullptr) dataset_->times = times_.reserve(given.rows());
  if (given.weights.given())
    dataset_->weights = given.weights.with_values({weights_.reserve(given.rows()), given.rows()});
  if (given.times == nullptr && !given.weights.given()) return;
  context.for_blocks(given.rows(), kMaxBlockRows, [&](const Block& block, int) {
    std::array<double, kMaxBlockRows> weights;
    if (given.weights.given())
      convert_rows(given.weights.values(), block.begin, block.size, ElementType::float64, weights.data());
    for (int i = 0; i < block.size; ++i) {
      if (given.weights.given()) weights_[places_[block.begin + i]] = weights[i];
      if (given.times != nullptr) times_[places_[block.begin + i]] = given.times[block.begin + i];
    }
  });
}

std::unique_ptr<Boxes> Boxes::sort(Context& context, const Dataset& dataset, int64_t k, int passes, bool forced) {
  const int64_t rows = dataset.rows(), cols = dataset.cols();
  if (cols > kMostBoxCols || dataset.metric != Metric::l2 || rows > INT32_MAX - kRowPadding) return nullptr;
  const double pass = Costs(context.target(), dataset, ScreenKind::products, false).full_scan(k) + 3;
  const int64_t leaves =
      std::min({kLeavesPerCenter.at(cols - 1) * k, rows / (forced ? 4 : kLeastLeafRows), kMostLeaves});

  if (!forced &&
      (leaves < 64 || k > kMostLeafCenters * leaves || passes * (pass - kPassInBoxes[cols - 1]) < kSorting[cols - 1]))
    return nullptr;

  auto boxes = std::make_unique<Boxes>();
  boxes->leaves_ = static_cast<int32_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(leaves, 1))));
  const ElementType type = dataset.raw.type();
  const int64_t row_bytes = cols * element_size(type);
  const int64_t extras =
      (dataset.weights.given() ? kBytes<double> : 0) + (dataset.times != nullptr ? kBytes<int32_t> : 0);
  // A row's place, its count while it is sorted and its label in the first order. A leaf's boxes and its sample.
  const int64_t leaf_bytes = kBytes<RowBox, RowBox, int32_t, int32_t> + kSamplesPerLeaf * kBytes<Point<kMostBoxCols>>;
  if (!context.optional_memory(rows * (row_bytes + extras + kBytes<int32_t, uint8_t, int32_t>)+leaves * leaf_bytes))
    return nullptr;

  boxes->sort_rows(context, dataset.raw);
  boxes->dataset_ = dataset.collapsed(context.target(), dense_view(boxes->rows_.data(), type, rows, cols), nullptr);
  boxes->sort_weights(context, dataset);
  return boxes;
}

/// Rows come from all over the new order. Where its runs mostly have one label, a short table of those is in cache.
void Boxes::unsort(Context& context, const int32_t* labels, int32_t* out) const {
  constexpr int kRun = 256, kMixed = -1;
  const int64_t rows = dataset_->rows();
  std::vector<int32_t> of_run(ceil_div(rows, kRun));
  context.for_blocks(std::ssize(of_run), kRun, [&](const Block& runs, int) {
    for (int64_t i = runs.begin; i < runs.begin + runs.size; ++i) {
      const Block run = block_at(i, rows, kRun);
      of_run[i] = all_equal(Indices(labels + run.begin, run.size)) ? labels[run.begin] : kMixed;
    }
  });
  const bool by_run = std::ranges::count(of_run, kMixed) < std::ssize(of_run) / 16;
  context.for_blocks(rows, 16 * kMaxBlockRows, [&](const Block& block, int) {
    std::transform(&places_[block.begin], &places_[block.begin + block.size], out + block.begin,
                   [=, shared = of_run.data()](uint32_t place) {
                     return by_run && shared[place / kRun] != kMixed ? shared[place / kRun] : labels[place];
                   });
  });
}

}  // namespace nearkit::detail
