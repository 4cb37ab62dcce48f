#include "tree/candidates.h"

#include <bit>
#include <numeric>
#include <tuple>

namespace nearkit::detail {
namespace {

template <int D>
using Columns = std::array<const double*, D>;

template <int D>
Point<D> point_at(const Columns<D>& columns, int i) {
  Point<D> at;
  for (int d = 0; d < D; ++d) at[d] = columns[d][i];
  return at;
}

/// Writes f(point) for each point. The arguments are copies, so that the loop vectorises.
template <int D, class T, class F>
void for_points(const Columns<D> columns, int count, T* __restrict out, const F f) {
  for (int i = 0; i < count; ++i) out[i] = static_cast<T>(f(point_at<D>(columns, i)));
}

}  // namespace

template <int D>
void CandidateStack<D>::make_room(int size) {
  if (std::ssize(indices_) >= size) return;
  for (std::vector<double>& column : at_) column.resize(size);
  indices_.resize(size);
}

/// By index, a digit at a time, since comparing would cost more than the rest of the gathering.
template <int D>
void CandidateStack<D>::sort_found() {
  if (found_.size() < 32) return std::sort(found_.begin(), found_.end());
  constexpr int kMostBits = 9;
  const int bits = std::bit_width(static_cast<uint32_t>(tree_.size()));
  const auto digit_bits = static_cast<int>(ceil_div(bits, ceil_div(bits, kMostBits)));
  const uint64_t mask = (1 << digit_bits) - 1;
  sorted_.resize(found_.size());
  for (int shift = 32; shift < 32 + bits; shift += digit_bits) {
    std::array<uint32_t, 1 << kMostBits> starts{};
    for (const uint64_t item : found_) ++starts[item >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.begin() + mask + 1, starts.begin(), 0U);
    for (const uint64_t item : found_) sorted_[starts[item >> shift & mask]++] = item;
    found_.swap(sorted_);
  }
}

template <int D>
bool CandidateStack<D>::gather(const Box<D>& box, int most, Candidates& list) {
  const std::span<const Hit> hits = tree_.search(box.center(), neighborhood_, nearest_);
  Corners<D> corners{box};
  for (const Hit& hit : hits) corners.hold(tree_.record(hit.position).at);
  const bool bounded = std::ssize(hits) == neighborhood_.k;
  if (!bounded) corners.radii.fill(kAbsent / 2);
  const double farthest = std::min(corners.widen(), neighborhood_.limit);
  if (!tree_.gather(corners, neighborhood_, most, found_)) return false;

  list = {0, static_cast<int>(found_.size()), farthest, bounded ? hits.back().distance : farthest};
  sort_found();
  make_room(list.count);
  for (int i = 0; i < list.count; ++i) {
    const Record<D>& record = tree_.record(static_cast<int32_t>(found_[i]));
    for (int d = 0; d < D; ++d) at_[d][i] = record.at[d];
    indices_[i] = static_cast<int32_t>(record.index);
  }
  if (std::ssize(near_) < list.count) {
    near_.resize(list.count);
    excess_.resize(list.count);
    picks_.resize(list.count);
  }
  return true;
}

/// A value that k of near_ are within, and few more. Counting has no branch to mispredict, and two or three counts
/// mostly find it: each next guess takes the count to grow evenly between the closest guesses on either side.
template <int D>
float CandidateStack<D>::near_threshold(int count, float guess) {
  const int k = neighborhood_.k;
  const float* near = near_.data();
  float low = 0, high = HUGE_VALF;
  int within_low = 0, within_high = INT32_MAX;
  for (int tries = 0; tries < 8; ++tries) {
    int within = 0;
    for (int i = 0; i < count; ++i) within += near[i] <= guess ? 1 : 0;
    if (within >= k && within <= k + 1 + k / 8) return guess;
    (within < k ? low : high) = guess;
    (within < k ? within_low : within_high) = within;
    // The box is far from the points, so that their distances differ little.
    if (tries == 0 && (within == 0 || within > 2 * k)) {
      low = *std::min_element(near, near + count);
      if (within == 0) std::tie(high, within_high) = std::pair(*std::max_element(near, near + count), count);
    }
    if (within_high == INT32_MAX) {
      guess *= (static_cast<float>(k) + 1.5F) / (static_cast<float>(within) + 1);
    } else {
      const float share =
          (static_cast<float>(k - within_low) + 0.5F) / static_cast<float>(within_high - within_low + 1);
      // Along a line of points, the count grows with the root of the excess.
      guess = low + (high - low) * (within_high > 2 * k && within_low == 0 ? share * std::sqrt(share) : share);
    }
  }
  if (within_high <= k + 4 + k / 4) return high;
  ranked_.assign(near, near + count);
  std::nth_element(ranked_.begin(), ranked_.begin() + k - 1, ranked_.end());
  return ranked_[k - 1];
}

template <int D>
Candidates CandidateStack<D>::narrow(const Candidates& outer, const Box<D>& box) {
  const int count = outer.count;
  Candidates list{outer.begin + count, 0, outer.farthest, outer.typical};
  make_room(list.begin + count);
  Columns<D> columns;
  for (int d = 0; d < D; ++d) columns[d] = coordinates(outer, d);
  int32_t* picks = picks_.data();
  double* excess = excess_.data();

  // Any k points give a valid bound, so float32 can choose them. Distances count from that of one of the points,
  // where the box is so far off that float32 would not tell them apart.
  Corners<D> corners{box};
  if (count > neighborhood_.k) {
    const Point<D> center = box.center();
    const double first = squared_distance(center, point_at<D>(columns, 0));
    const double origin = first > 0.999 * outer.typical && first < 1.001 * outer.typical ? first : 0;
    const double unit = outer.farthest + 0x1p-1000, scale = 1 / unit;
    for_points<D>(columns, count, near_.data(),
                  [=](const Point<D>& at) { return (squared_distance(center, at) - origin) * scale; });
    const float threshold = near_threshold(count, static_cast<float>((outer.typical - origin) * scale));
    int held = 0;
    for (int i = 0; i < count; ++i) {
      picks[held] = i;
      held += near_[i] <= threshold ? 1 : 0;
    }
    for (int i = 0; i < held; ++i) corners.hold(point_at<D>(columns, picks[i]));
    list.typical = std::min(threshold * unit + origin, outer.farthest);
  } else {
    for (int i = 0; i < count; ++i) corners.hold(point_at<D>(columns, i));
  }
  const double farthest = corners.widen(), limit = neighborhood_.limit;
  list.farthest = std::min(farthest, outer.farthest);

  if (limit < farthest) {
    for_points<D>(columns, count, excess,
                  [=](const Point<D>& at) { return std::max(corners.excess(at), box.distance(at) - limit); });
  } else {
    for_points<D>(columns, count, excess, [=](const Point<D>& at) { return corners.excess(at); });
  }
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    picks[kept] = i;
    kept += excess[i] <= 0 ? 1 : 0;
  }
  for (int i = 0; i < kept; ++i) {
    for (int d = 0; d < D; ++d) at_[d][list.begin + i] = columns[d][picks[i]];
    indices_[list.begin + i] = indices_[outer.begin + picks[i]];
  }
  list.count = kept;
  return list;
}

template class CandidateStack<2>;
template class CandidateStack<3>;

}  // namespace nearkit::detail
