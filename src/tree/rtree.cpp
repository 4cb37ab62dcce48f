#include "tree/rtree.h"

#include "data/convert.h"
#include "data/distances.h"

namespace nearkit::detail {
namespace {

/// What one thread sorts by itself.
constexpr int64_t kPieceRows = 1 << 13;

ElementType stored_type(const MatrixView& rows) { return std::max(compute_type(rows.type()), ElementType::float32); }

/// The nodes above the leaves.
int64_t inner_nodes(int64_t leaves) {
  int64_t nodes = 0;
  for (int64_t level = leaves; level > 1;) nodes += level = ceil_div(level, kFanout);
  return nodes;
}

/// Moves the `front` lowest of distinct keys to the front. Either side is as likely, so it does not branch on that.
void select_lowest(std::span<uint64_t> keys, size_t front) {
  constexpr int kMostRounds = 48;
  for (int round = 0; front > 0 && front < keys.size(); ++round) {
    if (round == kMostRounds) return void(std::ranges::nth_element(keys, keys.begin() + static_cast<int64_t>(front)));
    const uint64_t a = keys.front(), b = keys[keys.size() / 2], c = keys.back();
    const uint64_t bound = keys.size() == 2 ? std::max(a, c) : std::max(std::min(a, b), std::min(std::max(a, b), c));
    size_t below = 0;
    for (uint64_t& key : keys) {
      const uint64_t value = key;
      key = keys[below];
      keys[below] = value;
      below += value < bound ? 1 : 0;
    }
    keys = below < front ? keys.subspan(below) : keys.first(below);
    front -= below < front ? below : 0;
  }
}

/// Sorts dense rows by place. An entry has a row's number in its low half, and the key of the last cut in its high
/// half. So equal rows end up in the order of their numbers.
template <class T>
class KdOrder {
 public:
  KdOrder(const T* rows, int64_t cols) : rows_(rows), cols_(cols) {}

  /// Cuts at powers of two, so that every node but the last of its level is full.
  void sort(Context& context, std::span<uint64_t> entries) const {
    const int64_t count = std::ssize(entries);
    for (auto size = static_cast<int64_t>(std::bit_ceil(entries.size()));; size /= 2) {
      context.parallel(ceil_div(count, size), [&](int64_t piece, int) {
        cut(entries.subspan(piece * size, std::min(size, count - piece * size)), size / 2, size <= kPieceRows);
      });
      if (size <= kPieceRows) return;
    }
  }

 private:
  [[nodiscard]] const T* row(uint64_t entry) const { return rows_ + static_cast<uint32_t>(entry) * cols_; }

  void cut(std::span<uint64_t> entries, size_t front, bool to_the_leaves) const {
    if (entries.size() <= kFanout) return;
    if (entries.size() > front) {
      set_keys(entries);
      select_lowest(entries, front);
    }
    if (!to_the_leaves) return;
    cut(entries.first(std::min(front, entries.size())), front / 2, true);
    if (entries.size() > front) cut(entries.subspan(front), front / 2, true);
  }

  /// Along the column in which a sample varies most.
  void set_keys(std::span<uint64_t> entries) const {
    const size_t samples = entries.size() > 256 ? 128 : 32;
    const T* origin = row(entries[entries.size() / 2]);
    std::array<double, kNarrowCols> sums{}, squares{};
    for (size_t i = 0; i < samples; ++i) {
      const T* values = row(entries[i * entries.size() / samples]);
      for (int64_t col = 0; col < cols_; ++col) {
        const double offset = (double{values[col]} - origin[col]) * 0x1p-8;
        sums[col] += offset;
        squares[col] += offset * offset;
      }
    }
    for (int64_t col = 0; col < cols_; ++col) squares[col] -= sums[col] / static_cast<double>(samples) * sums[col];
    const int64_t axis = std::max_element(squares.begin(), squares.begin() + cols_) - squares.begin();
    for (uint64_t& entry : entries) {
      // The bits of a float64 are ordered as it is, once those of a negative one are flipped.
      const auto bits = std::bit_cast<int64_t>(double{row(entry)[axis]} - origin[axis] + 0.0);
      const auto key = static_cast<uint64_t>(bits ^ (bits >> 63 | INT64_MIN));
      entry = key >> 32 << 32 | static_cast<uint32_t>(entry);
    }
  }

  const T* rows_;
  int64_t cols_;
};

}  // namespace

int64_t RTree::bytes(const MatrixView& rows, int64_t count) {
  const int64_t leaves = ceil_div(count, kFanout), inner = inner_nodes(leaves);
  return (leaves + 2 * inner) * kFanout * rows.cols() * element_size(stored_type(rows)) + count * kBytes<int32_t> +
         (leaves + inner) * kBytes<Node>;
}

RTree::RTree(Context& context, const MatrixView& rows, Indices picks)
    : count_(picks.empty() ? rows.rows() : std::ssize(picks)),
      cols_(rows.cols()),
      leaves_(static_cast<int32_t>(ceil_div(count_, kFanout))),
      indices_(count_) {
  const ElementType type = stored_type(rows);
  const int64_t inner = inner_nodes(leaves_), values = kFanout * cols_, size = element_size(type);
  values_.reserve((leaves_ + 2 * inner) * values * size);
  leaf_values_ = {values_.data(), type, {{kFanout}, {cols_, kFanout}, {leaves_, values}}};
  boxes_ = {values_.data() + leaves_ * values * size, type, {{kFanout}, {2 * cols_, kFanout}, {inner, 2 * values}}};
  nodes_.reserve(leaves_ + inner);
  const Rows source = Rows(rows, type).on(context.target());
  type == ElementType::float32 ? build<float>(context, source, picks) : build<double>(context, source, picks);
}

template <class T>
void RTree::build(Context& context, const Rows& rows, Indices picks) {
  // The leaves' room first holds the rows as they come, for sorting.
  T* values = reinterpret_cast<T*>(values_.data());
  const Storage<uint64_t> entries(count_);
  PerWorker<RowScratch> scratch(context);
  constexpr int kBlockRows = 64 * kFanout;
  context.for_blocks(count_, kBlockRows, [&](const Block& block, int) {
    for (int64_t i = block.begin; i < block.begin + block.size; ++i) entries[i] = i;
    rows.copy_to(picks.empty() ? block.begin : 0,
                 picks.empty() ? all_rows(block.size) : picks.subspan(block.begin, block.size),
                 values + block.begin * cols_);
  });
  KdOrder<T>(values, cols_).sort(context, std::span(entries.data(), count_));

  nodes_.resize(leaves_);
  context.for_blocks(count_, kBlockRows, [&](const Block& block, int worker) {
    int32_t* indices = &indices_[block.begin];
    for (int i = 0; i < block.size; ++i) {
      const auto number = static_cast<int32_t>(entries[block.begin + i]);
      indices[i] = picks.empty() ? number : picks[number];
    }
    const Array tile = rows.gather(0, {indices, static_cast<size_t>(block.size)}, scratch[worker]);
    for (int first = 0; first < block.size; first += kFanout) {
      const int count = std::min(kFanout, block.size - first);
      T* leaf = values + (block.begin + first) * cols_;
      for (int lane = 0; lane < kFanout; ++lane) {
        const T* row = static_cast<const T*>(tile.data) + (first + std::min(lane, count - 1)) * tile.dims[1].stride;
        for (int64_t col = 0; col < cols_; ++col) leaf[col * kFanout + lane] = row[col];
      }
      nodes_[(block.begin + first) / kFanout] = {static_cast<int32_t>(block.begin + first),
                                                 *std::min_element(indices + first, indices + first + count),
                                                 (1U << count) - 1};
    }
  });
  for (int32_t first = 0, count = leaves_; count > 1; count = static_cast<int32_t>(nodes_.size()) - first) {
    add_level<T>(context, first, count);
    first += count;
  }
}

/// Adds the parents of the last `count` nodes, which begin at `first`.
template <class T>
void RTree::add_level(Context& context, int32_t first, int32_t count) {
  const int32_t end = first + count;
  nodes_.resize(end + ceil_div(count, kFanout));
  const auto values_of = [&](int64_t node) {
    return reinterpret_cast<T*>(values_.data()) + (node + std::max<int64_t>(node - leaves_, 0)) * kFanout * cols_;
  };
  const int64_t edges = first == 0 ? 1 : 2;
  context.for_blocks(ceil_div(count, kFanout), 256, [&](const Block& block, int) {
    for (int64_t parent = block.begin; parent < block.begin + block.size; ++parent) {
      Node& node = nodes_[end + parent] = {static_cast<int32_t>(first + parent * kFanout), INT32_MAX, 0};
      T* boxes = values_of(end + parent);
      for (int lane = 0; lane < kFanout; ++lane) {
        const int32_t child = std::min(node.first + lane, end - 1);
        node.lanes |= 1U << (child - node.first);
        node.least_index = std::min(node.least_index, nodes_[child].least_index);
        for (int64_t col = 0; col < cols_; ++col) {
          const auto [low, high] =
              std::ranges::minmax(std::span(values_of(child) + col * edges * kFanout, edges * kFanout));
          boxes[2 * col * kFanout + lane] = low;
          boxes[(2 * col + 1) * kFanout + lane] = high;
        }
      }
    }
  });
}

}  // namespace nearkit::detail
