#include "jobs/interpolate/weigher.h"

#include <utility>

#include "runtime/large_vector.h"

namespace nearkit::detail {
namespace {

/// The kernels' weights lose digits in proportion to the power.
constexpr double kLargestKernelPower = 32;
/// A vote costs the kernel the square of its neighbours.
constexpr int kMostKernelVoters = 512;
/// A vote is close where two totals differ by less than this share. Weights on the sphere are off by 2e-8 at most.
constexpr double kVoteSlack = 0x1p-22;
/// Below this, times the power, a chord has too few digits for a weight. Near 2 it has too few for an angle.
constexpr double kShortestChord = 1e-7, kLongestChord = 1.999;
/// So many columns of values go to the kernel at a time, which bounds their copy.
constexpr int64_t kKernelCols = 4;
constexpr size_t kCrowd = 256, kMostCrowds = 1024;

constexpr double square(double x) { return x * x; }

}  // namespace

Weigher::Weigher(Context& context, const KnownPoints& known, int64_t count, Queries queries, InterpolateResult& result)
    : context_(context),
      known_(known),
      queries_(std::move(queries)),
      result_(result),
      means_(context.kernel_target(), ElementType::float64),
      votes_(context.kernel_target(), ElementType::float64),
      neighborhood_{known.k, squared_limit(known.radius)},
      coincident_(squared_limit(kCoincident)),
      scratch_(context) {
  if (known.lonlat) {
    // One more neighbour shows whether the last is in doubt.
    neighborhood_ = {known.k < known.count ? known.k + 1 : known.k, square(chord_of(known.radius) + kChordMargin)};
  }
  context.require_memory(count * known.value_cols * kBytes<double>);
  if (known.majority) {
    resize_large(context, result.classes, count);
    result.no_class = known.no_class;
  } else {
    result.values = {count, known.value_cols};
    resize_large(context, result.values.values, count * known.value_cols);
  }
}

void Weigher::operator()(const NeighborTable& near, int worker) {
  Scratch& scratch = scratch_[worker];
  const int64_t rows = near.rows, cols = known_.value_cols;
  const bool lonlat = known_.lonlat;
  const int slots = lonlat ? screen_chords(near, scratch) : near.slots;
  double* weighed = scratch.weighed.reserve(cols * rows);
  const bool by_kernel = known_.power <= kLargestKernelPower && (!known_.majority || slots <= kMostKernelVoters);
  if (by_kernel) run_kernel(near, slots, scratch);

  const double least = !by_kernel ? kAbsent : lonlat ? -1 : coincident_;
  const double close_vote = known_.majority ? -1 : std::nan("");
  for (int64_t row = 0; row < rows; ++row) {
    const double nearest = near.distances[row];
    if (nearest == kAbsent) {
      for (int64_t col = 0; col < cols; ++col) weighed[col * rows + row] = std::nan("");
    } else if (nearest <= least || weighed[row] == close_vote || (lonlat && scratch.open[row] > 0)) {
      if (worker == 0 && (std::cmp_greater(neighborhood_.k, kCrowd) || !scratch.crowds.empty())) context_.poll();
      settle(near, row, scratch);
    }
  }

  const int64_t* queries = near.queries;
  for (int64_t col = 0; col < result_.values.cols; ++col) {
    double* out = result_.values.values.data() + col;
    for (int64_t row = 0; row < rows; ++row) out[queries[row] * cols] = weighed[col * rows + row];
  }
  for (int64_t row = 0; known_.majority && row < rows; ++row) {
    result_.classes[queries[row]] =
        std::isnan(weighed[row]) ? known_.no_class : known_.classes[static_cast<int32_t>(weighed[row])];
  }
}

void Weigher::run_kernel(const NeighborTable& near, int slots, Scratch& scratch) const {
  const int64_t listed = std::ssize(near.points), all_cols = known_.value_cols;
  const Array distances = Array::matrix(near.distances, slots, near.rows, near.stride);
  const Array positions = Array::matrix(near.positions, slots, near.rows, near.stride);
  for (int64_t first = 0; first < all_cols; first += kKernelCols) {
    const int64_t cols = std::min(kKernelCols, all_cols - first);
    double* values = scratch.values.reserve(listed * cols);
    for (int64_t col = 0; col < cols; ++col) {
      const double* column = known_.values.data() + first + col;
      for (int64_t i = 0; i < listed; ++i) values[col * listed + i] = column[near.points[i] * all_cols];
    }
    const kernels::WeighedNeighbors neighbors{distances, positions, Array::matrix(values, cols, listed), known_.power};
    double* out = scratch.weighed.data() + first * near.rows;
    known_.majority ? votes_.with_transfers({neighbors, kVoteSlack, std::span(out, near.rows)})
                    : means_.with_transfers({neighbors, Array::matrix(out, cols, near.rows)});
  }
}

/// Turns the squared chords into squared angles, and notes the rows that they leave open. Returns the slots to weigh.
int Weigher::screen_chords(const NeighborTable& near, Scratch& scratch) const {
  const int slots = std::min(near.slots, known_.k);
  const double shortest = square(kShortestChord * std::max(known_.power, 1.0));
  const double longest = std::min(chord_of(known_.radius) - kChordMargin, kLongestChord);
  scratch.open.resize(near.rows);
  for (int64_t row = 0; row < near.rows; ++row) {
    int last = slots - 1;
    while (last > 0 && near.distance(row, last) == kAbsent) --last;
    const double chord = std::sqrt(near.distance(row, last)), widened = chord + 2 * kChordMargin;
    const bool open = near.distance(row, 0) < shortest || chord > longest || known_.power > kLargestKernelPower ||
                      (near.slots > slots && near.distance(row, slots) <= square(widened));
    scratch.open[row] = open ? widened : -widened;
  }
  for (int slot = 0; slot < slots; ++slot) {
    for (double& distance : std::span(near.distances + slot * near.stride, near.rows)) {
      if (distance != kAbsent) distance = squared_angle(distance);
    }
  }
  return slots;
}

/// The `most` nearest within a radius by the haversine formula, of the points within a chord.
void Weigher::search_sphere(const NeighborTable& near, int64_t row, double chord, int most, double radius,
                            std::vector<TreeNeighbor>& neighbors) const {
  known_.tree->within(near, row, {most, square(chord)}, neighbors);
  const LonLat query = queries_.degrees(near.queries[row]);
  for (TreeNeighbor& neighbor : neighbors)
    neighbor.distance = square(kilometers(query, known_.degrees[neighbor.index]));
  std::erase_if(neighbors, [=](const TreeNeighbor& neighbor) { return std::sqrt(neighbor.distance) > radius; });
  std::sort(neighbors.begin(), neighbors.end());
  neighbors.resize(std::min<size_t>(neighbors.size(), most));
}

void Weigher::settle(const NeighborTable& near, int64_t row, Scratch& scratch) const {
  std::vector<TreeNeighbor>& neighbors = scratch.neighbors;
  neighbors.clear();
  if (known_.lonlat) search_sphere(near, row, std::abs(scratch.open[row]), known_.k, known_.radius, neighbors);
  for (int slot = 0; !known_.lonlat && slot < near.slots && near.distance(row, slot) != kAbsent; ++slot) {
    if (slot > 0 && neighbors[0].distance <= coincident_ && near.distance(row, slot) > coincident_) break;
    neighbors.push_back({near.distance(row, slot), near.index(row, slot), 0});
  }
  const bool coincident = !neighbors.empty() && neighbors[0].distance <= coincident_;
  while (coincident && neighbors.back().distance > coincident_) neighbors.pop_back();
  if (coincident && std::ssize(neighbors) == known_.k && known_.k < known_.count) {
    return settle_coincident(near, row, scratch);
  }
  weigh(coincident ? 0 : known_.power, scratch, &scratch.weighed[row], near.rows);
}

/// For a query whose k neighbours all coincide with it, so that more points may.
void Weigher::settle_coincident(const NeighborTable& near, int64_t row, Scratch& scratch) const {
  const auto place = [&] {
    if (!known_.tree) return queries_.place(near.queries[row]);
    std::vector<double> at(known_.lonlat ? 3 : known_.cols);
    for (int64_t col = 0; col < std::ssize(at); ++col) at[col] = near.at[col * near.stride + row];
    return at;
  };
  double* out = &scratch.weighed[row];
  if (const auto crowd = scratch.crowds.empty() ? scratch.crowds.end() : scratch.crowds.find(place());
      crowd != scratch.crowds.end()) {
    for (int64_t col = 0; col < known_.value_cols; ++col) out[col * near.rows] = crowd->second[col];
    return;
  }

  const auto all = static_cast<int>(known_.count);
  if (known_.lonlat) {
    search_sphere(near, row, chord_of(kCoincident) + kChordMargin, all, kCoincident, scratch.neighbors);
  } else if (known_.tree) {
    known_.tree->within(near, row, {all, coincident_}, scratch.neighbors);
    std::sort(scratch.neighbors.begin(), scratch.neighbors.end());
  } else {
    queries_.coincident(near.queries[row], scratch.neighbors);
  }
  weigh(0, scratch, out, near.rows);
  if (scratch.neighbors.size() < kCrowd) return;
  if (scratch.crowds.size() == kMostCrowds) scratch.crowds.clear();
  std::vector<double>& remembered = scratch.crowds[place()];
  for (int64_t col = 0; col < known_.value_cols; ++col) remembered.push_back(out[col * near.rows]);
}

/// The float64 definition, on the neighbours. Where 1 / distance^power would leave float64's range, the distances are
/// divided by the nearest first.
void Weigher::weigh(double power, Scratch& scratch, double* out, int64_t stride) const {
  const std::vector<TreeNeighbor>& neighbors = scratch.neighbors;
  const int64_t cols = known_.value_cols;
  if (neighbors.empty()) {
    for (int64_t col = 0; col < cols; ++col) out[col * stride] = std::nan("");
    return;
  }
  const auto raised = [=](double x) { return power == 0 ? 1 : power == 1 ? x : std::pow(x, power); };
  const double nearest = std::sqrt(neighbors[0].distance), first = raised(nearest);
  const double unit = first > 1e-200 && first < 1e200 ? 1 : nearest;
  auto& ballots = scratch.ballots;
  ballots.clear();
  for (const TreeNeighbor& neighbor : neighbors) {
    ballots.emplace_back(known_.values[neighbor.index * cols], 1 / raised(std::sqrt(neighbor.distance) / unit));
  }

  if (!known_.majority) {
    for (int64_t col = 0; col < cols; ++col) {
      const double base = known_.values[neighbors[0].index * cols + col];
      double sum = 0, total = 0;
      for (size_t i = 0; i < neighbors.size(); ++i) {
        const double weight = ballots[i].second / ballots[0].second;
        sum += weight * (known_.values[neighbors[i].index * cols + col] - base);
        total += weight;
      }
      out[col * stride] = base + sum / total;
    }
    return;
  }
  // By class, and within one from the heaviest down.
  std::sort(ballots.begin(), ballots.end(), [](const auto& a, const auto& b) {
    return a.first < b.first || (a.first == b.first && a.second > b.second);
  });
  double best = -1, total = 0;
  for (size_t i = 0; i < ballots.size(); ++i) {
    total = (i > 0 && ballots[i].first == ballots[i - 1].first ? total : 0) + ballots[i].second;
    if (total <= best) continue;
    best = total;
    *out = ballots[i].first;
  }
}

}  // namespace nearkit::detail
