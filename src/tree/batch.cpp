#include "tree/batch.h"

#include <bit>

namespace nearkit::detail {

template <int D>
void Batch<D>::Queries::allocate(int64_t most) {
  // An odd number of cache lines, so that the slots of a row fall in different sets.
  stride = round_up(most, 2 * kGroupRows) + kGroupRows;
  at.reserve(D * stride);
  numbers.reserve(stride);
}

template <int D>
Point<D> Batch<D>::Queries::point(int64_t row) const {
  Point<D> point;
  for (int d = 0; d < D; ++d) point[d] = at[d * stride + row];
  return point;
}

template <int D>
Batch<D>::Batch(const TreeJob<D>& job, int worker)
    : job_(job),
      worker_(worker),
      panel_(job.kernel.parameter("panel")),
      kernel_slots_(job.kernel.parameter("slots")),
      listed_stride_(job.tiling.batch_points + kLongestList) {}

template <int D>
int64_t Batch<D>::bytes(const TreeJob<D>& job, int64_t queries) {
  const Tiling& tiling = job.tiling;
  const int64_t k = job.neighborhood.k, point_bytes = D * kBytes<double> + kBytes<int32_t>;
  constexpr int64_t kQueryBytes = 64, kHitBytes = kBytes<Hit, Hit>, kSlotBytes = kBytes<double, int32_t>;
  const int64_t singles = (tiling.single_rows + 3 * kGroupRows) * (kHitBytes * k + kQueryBytes);
  if (queries < kGroupRows) return singles;
  const int64_t tiles =
      2 * tiling.batch_rows * (kSlotBytes * (std::min<int64_t>(k, kLongestList) + kMostSlots) + kQueryBytes);
  return singles + tiles + (tiling.batch_points + 4 * tiling.gather_points) * point_bytes;
}

template <int D>
void Batch<D>::add_list(int64_t first_row, const CandidateStack<D>& stack, const Candidates& list) {
  const auto first = std::ssize(points_), count = round_up(std::max(list.count, 1), panel_);
  listed_.reserve(D * listed_stride_);
  for (int d = 0; d < D; ++d) {
    double* out = listed_.data() + d * listed_stride_ + first;
    std::fill_n(out + count - panel_, panel_, HUGE_VAL);
    std::copy_n(stack.coordinates(list, d), list.count, out);
  }
  points_.insert(points_.end(), stack.indices(list), stack.indices(list) + list.count);
  points_.resize(first + count);
  longest_ = std::max(longest_, list.count);

  const int64_t shift = Tiling::position_bits(count);
  const int64_t high = std::bit_cast<int64_t>(list.farthest) + 1, window = int64_t{Tiling::window_orders(count)} << 52;
  groups_.insert(groups_.end(), (tiles_.count - first_row) / kGroupRows,
                 {first, count / panel_, shift, std::max<int64_t>(high - window, 0), high});
  if (tiles_.count >= job_.tiling.batch_rows || std::ssize(points_) >= job_.tiling.batch_points) flush_tiles();
}

template <int D>
NeighborTable Batch<D>::room_for(const Queries& queries, int slots) {
  return {.rows = queries.count,
          .stride = queries.stride,
          .slots = slots,
          .queries = queries.numbers.data(),
          .at = queries.at.data(),
          .distances = distances_.reserve(slots * queries.stride),
          .positions = positions_.reserve(slots * queries.stride)};
}

template <int D>
void Batch<D>::flush_tiles() {
  if (tiles_.count == 0) return;
  const int slots = std::clamp(longest_, 1, job_.neighborhood.k);
  NeighborTable near = room_for(tiles_, static_cast<int>(round_up(slots, kernel_slots_)));
  near.slots = slots;
  const int64_t rows = near.rows, stride = near.stride;
  for (int slot = 0; slot < slots; slot += kernel_slots_) {
    const int64_t last = std::max(slot - 1, 0) * stride;
    job_.kernel.with_transfers(
        {.queries = Array::matrix(near.at, D, rows, stride),
         .candidates = Array::matrix(listed_.data(), D, std::ssize(points_), listed_stride_),
         .groups = Array::matrix(&groups_[0].first, std::ssize(groups_), sizeof(Group) / sizeof(int64_t)),
         .most_panels = static_cast<int32_t>(ceil_div(longest_, panel_)),
         .last_distances = std::span(near.distances + last, rows),
         .last_positions = std::span(near.positions + last, rows),
         .resume = int32_t{slot > 0},
         .distances = Array::matrix(near.distances + slot * stride, kernel_slots_, rows, stride),
         .positions = Array::matrix(near.positions + slot * stride, kernel_slots_, rows, stride)});
  }
  for (int64_t row = 0; row < rows; ++row) {
    const auto floor = std::bit_cast<double>(groups_[row / kGroupRows].window_low);
    if (near.distances[row] <= floor) repair(near, row, floor);
  }
  near.points = points_;
  job_.use(near, worker_);
  tiles_.count = longest_ = 0;
  groups_.clear();
  points_.clear();
}

/// The neighbours below the kernel's window came first, in the order of their indices and without their distances.
/// If they fill the row, there may be more of them in the list.
template <int D>
void Batch<D>::repair(const NeighborTable& near, int64_t row, double floor) {
  const Point<D> at = tiles_.point(row);
  hits_.clear();
  const auto measure = [&](int64_t position) {
    Point<D> point;
    for (int d = 0; d < D; ++d) point[d] = listed_[d * listed_stride_ + position];
    const double distance = squared_distance(point, at);
    if (distance <= floor) hits_.push_back({distance, points_[position], static_cast<int32_t>(position)});
  };
  int below = 0;
  while (below < near.slots && near.distance(row, below) <= floor) ++below;
  if (below < near.slots) {
    for (int slot = 0; slot < below; ++slot) measure(near.positions[slot * near.stride + row]);
  } else {
    const Group& group = groups_[row / kGroupRows];
    for (int64_t i = 0; i < group.panels * panel_; ++i) measure(group.first + i);
  }
  std::sort(hits_.begin(), hits_.end());
  for (int slot = 0; slot < below; ++slot) {
    near.distances[slot * near.stride + row] = hits_[slot].distance;
    near.positions[slot * near.stride + row] = hits_[slot].position;
  }
}

template <int D>
void Batch<D>::add_single(const Record<D>& query) {
  waiting_.push_back(query);
  if (std::ssize(waiting_) == job_.tiling.single_rows) flush_singles();
}

template <int D>
void Batch<D>::flush_singles() {
  if (waiting_.empty()) return;
  singles_.count = 0;
  singles_.append(ListRegion<D>{waiting_}, job_.tiling.single_rows);
  waiting_.clear();

  // Each row's run of hits. A row at the same place as the one before shares it.
  std::vector<std::pair<int32_t, int32_t>> runs(singles_.count);
  single_hits_.clear();
  int slots = 1;
  for (int64_t row = 0; row < singles_.count; ++row) {
    if (row > 0 && singles_.point(row) == singles_.point(row - 1)) {
      runs[row] = runs[row - 1];
      continue;
    }
    const std::span<const Hit> hits = job_.tree.search(singles_.point(row), job_.neighborhood, nearest_);
    runs[row] = {static_cast<int32_t>(single_hits_.size()), static_cast<int32_t>(hits.size())};
    single_hits_.insert(single_hits_.end(), hits.begin(), hits.end());
    slots = std::max(slots, runs[row].second);
  }

  NeighborTable near = room_for(singles_, slots);
  for (int slot = 0; slot < slots; ++slot) {
    for (int64_t row = 0; row < near.rows; ++row) {
      const auto [begin, count] = runs[row];
      near.distances[slot * near.stride + row] = slot < count ? single_hits_[begin + slot].distance : kAbsent;
      near.positions[slot * near.stride + row] = slot < count ? begin + slot : 0;
    }
  }
  single_points_.assign(single_hits_.size() + 1, 0);
  for (size_t i = 0; i < single_hits_.size(); ++i) single_points_[i] = single_hits_[i].index;
  near.points = single_points_;
  job_.use(near, worker_);
}

template <int D>
void Batch<D>::flush() {
  flush_tiles();
  flush_singles();
}

template class Batch<2>;
template class Batch<3>;

}  // namespace nearkit::detail
