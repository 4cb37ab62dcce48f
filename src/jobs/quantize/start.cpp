#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <queue>

#include "jobs/blocks/aggregate.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/quantize/palette.h"

namespace nearkit::detail {
namespace {

/// Seeding makes a pass for each entry, so it gets coarser groups. That costs about 0.03 dB.
constexpr int kGroupsPerSeedGroup = 4;

/// Consecutive distinct colours that fill one box of keys.
struct Group {
  int64_t begin = 0, end = 0;
  int level = 0;     // The number of low bits in which their keys differ.
  double error = 0;  // Their weight times the box's squared diagonal.

  bool operator<(const Group& other) const { return std::pair(error, begin) < std::pair(other.error, other.begin); }
};

/// Where each group begins, for each of two rising counts. The box that may hide the most error is halved until there
/// are that many, so colours that fill much of the picture stay apart, and rare ones go together. No group mixes kinds
/// of alpha.
std::array<std::vector<int64_t>, 2> group_colors(const DistinctColors& distinct, std::array<int64_t, 2> counts) {
  std::vector<uint32_t> running(distinct.size() + 1);
  std::partial_sum(distinct.weights.begin(), distinct.weights.end(), running.begin() + 1);
  const Color* const colors = distinct.colors.data();
  std::priority_queue<Group> groups;
  const auto add = [&](int64_t begin, int64_t end) {
    const auto level = static_cast<int>(std::bit_width(color_key(colors[begin]) ^ color_key(colors[end - 1])));
    const int channels = is_opaque(colors[begin]) ? 3 : 4;
    int diagonal = 0;
    for (int c = 0; c < channels; ++c) diagonal += (1 << 2 * ((level + channels - 1 - c) / channels)) - 1;
    groups.push({begin, end, level, static_cast<double>(running[end] - running[begin]) * diagonal});
  };
  std::vector<int64_t> begins;
  for (const auto [begin, end] : {std::array<int64_t, 2>{0, distinct.first_translucent},
                                  {distinct.first_translucent, distinct.first_opaque},
                                  {distinct.first_opaque, distinct.size()}}) {
    if (begin < end) add(begins.emplace_back(begin), end);
  }
  const auto split_until = [&](int64_t count) {
    while (std::ssize(groups) < count && groups.top().level > 0) {
      const Group group = groups.top();
      groups.pop();
      const auto in_lower_half = [&](Color color) { return (color_key(color) >> (group.level - 1) & 1) == 0; };
      const int64_t middle = std::partition_point(colors + group.begin, colors + group.end, in_lower_half) - colors;
      add(group.begin, middle);
      add(begins.emplace_back(middle), group.end);
    }
    std::sort(begins.begin(), begins.end());
    return begins;
  };
  return {split_until(counts[0]), split_until(counts[1])};
}

struct ColorGroups : ColorMeans {
  int64_t first_opaque = 0;
};

ColorGroups make_groups(QuantizeJob& job, const ColorData& data, const std::vector<int64_t>& begins) {
  const DistinctColors& distinct = data.distinct;
  std::vector<int32_t> labels;
  labels.reserve(distinct.size());
  for (size_t i = 0; i < begins.size(); ++i) {
    labels.resize(i + 1 < begins.size() ? begins[i + 1] : distinct.size(), static_cast<int32_t>(i));
  }
  return {color_means(job, data, labels, std::ssize(begins)),
          std::lower_bound(begins.begin(), begins.end(), distinct.first_opaque) - begins.begin()};
}

/// For jobs on the groups of colours. They stay on the host, as a GPU's scores could end k-means at another update.
/// On few rows, threads would only wait for each other.
Allowance allowance_for(const QuantizeJob& job, int64_t rows) {
  const auto threads = static_cast<int>(std::clamp<int64_t>(rows / 4096, 1, job.workers()));
  return {.threads = threads, .memory = job.memory_left(), .host_only = true, .reports = true};
}

/// Of the groups from `first` on, by label. Zeros where the weight is 0.
ColorMeans weighted_means(QuantizeJob& job, const ColorGroups& groups, int64_t first,
                          const std::vector<int32_t>& labels, int64_t k) {
  const int64_t count = groups.means.rows - first, cols = groups.means.cols;
  Context inner(job, allowance_for(job, count));
  const Dataset rows = valid_dataset(inner, {&groups.means(first, 0), count, cols}, {&groups.weights[first], count});
  AggregateResult totals =
      within_limit(job.memory_limit(), [&] { return aggregate(inner, summands_of(rows), &labels[first], k); });
  for (int64_t i = 0; i < k * cols; ++i) totals.sums.values[i] /= std::max(totals.weights[i / cols], 1.0);
  return {std::move(totals.sums), std::move(totals.weights)};
}

/// Each coarse group is made of whole fine ones.
ColorMeans merge_groups(QuantizeJob& job, const ColorGroups& fine, const std::vector<int64_t>& fine_begins,
                        const std::vector<int64_t>& begins) {
  std::vector<int32_t> labels;
  labels.reserve(fine_begins.size());
  for (const int64_t begin : fine_begins) {
    labels.push_back(static_cast<int32_t>(std::upper_bound(begins.begin(), begins.end(), begin) - begins.begin() - 1));
  }
  return weighted_means(job, fine, 0, labels, std::ssize(begins));
}

/// Makes opaque the centers that are better so, and at least one. Where a cluster holds both kinds, either its
/// translucent colours get a worse center, or its opaque ones go to another.
void make_opaque(QuantizeJob& job, const ColorGroups& groups, int64_t clear_center, KMeansResult& fit) {
  Matrix<double>& centers = fit.centers;
  const int64_t k = centers.rows;
  std::vector<double> weights(k);
  for (int64_t i = 0; i < groups.means.rows; ++i) weights[fit.labels[i]] += groups.weights[i];
  const ColorMeans of_opaque = weighted_means(job, groups, groups.first_opaque, fit.labels, k);
  const std::vector<double>& opaque_weights = of_opaque.weights;
  const Matrix<double>& opaque_means = of_opaque.means;

  std::vector<int64_t> opaque, mixed;
  for (int64_t i = 0; i < k; ++i) {
    if (i != clear_center && opaque_weights[i] > 0) (centers(i, 3) == 0 ? opaque : mixed).push_back(i);
  }
  std::stable_sort(mixed.begin(), mixed.end(), [&](auto a, auto b) { return opaque_weights[a] > opaque_weights[b]; });
  for (const int64_t i : mixed) {
    double gap = HUGE_VAL;
    for (const int64_t other : opaque) gap = std::min(gap, squared_gap(&opaque_means(i, 0), &centers(other, 0), 4));
    if (weights[i] * centers(i, 3) * centers(i, 3) >= opaque_weights[i] * gap) continue;
    centers(i, 3) = 0;
    opaque.push_back(i);
  }
  if (opaque.empty()) {
    // All the opaque colours went with the clear one, whose cluster is the heaviest by far.
    const int64_t lightest = std::min_element(weights.begin(), weights.end()) - weights.begin();
    std::copy_n(&opaque_means(clear_center, 0), 4, &centers(lightest, 0));
  }
}

}  // namespace

std::vector<Color> starting_entries(QuantizeJob& job, const ColorData& data, int64_t k) {
  const DistinctColors& distinct = data.distinct;
  const int64_t count = std::max(kLeastGroups, k * kGroupsPerEntry);
  const auto [coarse_begins, begins] = group_colors(distinct, {count / kGroupsPerSeedGroup, count});
  ColorGroups groups = make_groups(job, data, begins);
  // Enough to pin a center to the clear colour, which faint colours can then share.
  if (distinct.has_clear()) groups.weights[0] = 64 * std::accumulate(groups.weights.begin(), groups.weights.end(), 0.0);

  const auto fit_to = [&](const ColorMeans& some, const MatrixView& start, int max_iter) {
    const auto& [means, weights] = some;
    const Matrix<float> rows{means.rows, means.cols, {means.values.begin(), means.values.end()}};
    Context inner(job, allowance_for(job, rows.rows));
    const KMeansOptions options{.initial_centers = start,
                                .max_iter = max_iter,
                                .min_improvement = kGroupImprovement,
                                .seed = job.options().seed};
    return within_limit(job.memory_limit(),
                        [&] { return kmeans(inner, valid_dataset(inner, rows, weights), k, options); });
  };
  const KMeansResult seeds = fit_to(merge_groups(job, groups, begins, coarse_begins), {}, 0);
  KMeansResult fit = fit_to(groups, seeds.centers, job.options().max_iter);
  const int64_t clear_center = distinct.has_clear() ? fit.labels[0] : -1;
  if (distinct.has_opaque() && !distinct.all_opaque()) make_opaque(job, groups, clear_center, fit);
  std::vector<Color> entries = data.space.round(fit.centers);
  if (distinct.has_clear()) entries[clear_center] = kClear;
  return entries;
}

}  // namespace nearkit::detail
