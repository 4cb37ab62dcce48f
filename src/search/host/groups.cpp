#include "search/host/groups.h"

#include <algorithm>
#include <numeric>

#include "data/dataset.h"
#include "data/distances.h"

namespace nearkit::detail {
namespace {

/// Orders the labels along the line between two poles, which start far apart and then move to the means of the two
/// sides. The first `left` labels are then one side.
void split(Target target, const Matrix<double>& centers, std::span<int32_t> labels, size_t left) {
  const Rows rows(centers);
  const Distances distances(target, rows, Metric::l2);
  const size_t count = labels.size();
  const std::vector<int32_t> first(count, 0);
  std::vector<double> to_a(count), to_b(count), pole(centers.cols);
  RowScratch scratch;
  const auto measure = [&](const double* from, std::vector<double>& out) {
    distances(0, labels, Array::matrix(from, 1, centers.cols), first.data(), out.data(), scratch);
  };
  const auto farthest = [&](const std::vector<double>& to) {
    return &centers(labels[std::ranges::max_element(to) - to.begin()], 0);
  };
  const auto mean = [&](std::span<const int32_t> side) {
    const size_t step = (side.size() + 31) / 32, samples = (side.size() + step - 1) / step;
    std::ranges::fill(pole, 0);
    for (size_t i = 0; i < side.size(); i += step) {
      std::transform(pole.begin(), pole.end(), &centers(side[i], 0), pole.begin(), std::plus());
    }
    for (double& coordinate : pole) coordinate /= static_cast<double>(samples);
    return pole.data();
  };
  const auto partition = [&] {
    std::vector<std::pair<double, int32_t>> keyed(count);
    for (size_t i = 0; i < count; ++i) keyed[i] = {to_a[i] - to_b[i], labels[i]};
    std::ranges::nth_element(keyed, keyed.begin() + static_cast<ptrdiff_t>(left));
    for (size_t i = 0; i < count; ++i) labels[i] = keyed[i].second;
  };

  measure(&centers(labels[0], 0), to_b);
  measure(farthest(to_b), to_a);
  measure(farthest(to_a), to_b);
  partition();
  measure(mean(labels.first(left)), to_a);
  measure(mean(labels.subspan(left)), to_b);
  partition();
}

}  // namespace

Groups::Groups(int64_t k, int64_t size) : size_(std::min(size, k)), order_(k), group_of_(k) {
  std::iota(order_.begin(), order_.end(), 0);
  index_groups();
}

void Groups::index_groups() {
  for (int group = 0; group < count(); ++group) {
    for (const int32_t label : labels(group)) group_of_[label] = static_cast<uint8_t>(group);
  }
}

void Groups::sort_by_shift(Context& context, std::span<const float> shifts) {
  sorted_ = true;
  context.parallel(count(), [&](int64_t group, int) {
    const auto [first, size] = range(static_cast<int>(group));
    std::ranges::sort(std::span(order_).subspan(first, size), std::greater(),
                      [&](int32_t label) { return shifts[label]; });
  });
}

void Groups::gather_neighbors(Context& context, const Matrix<double>& centers) {
  using Part = std::span<int32_t>;
  const auto left_side = [&](Part part) { return ceil_div(std::ssize(part), size_) / 2 * size_; };
  std::vector<Part> parts;
  if (count() > 1) parts.emplace_back(order_);
  while (!parts.empty()) {
    context.parallel(std::ssize(parts),
                     [&](int64_t i, int) { split(context.target(), centers, parts[i], left_side(parts[i])); });
    std::vector<Part> halves;
    for (const Part part : parts) {
      for (const Part half : {part.first(left_side(part)), part.subspan(left_side(part))}) {
        if (std::ssize(half) > size_) halves.push_back(half);
      }
    }
    parts = std::move(halves);
  }
  index_groups();
}

}  // namespace nearkit::detail
