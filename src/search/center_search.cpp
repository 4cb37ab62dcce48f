#include "search/center_search.h"

#include <bit>
#include <limits>

namespace nearkit::detail {

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// So many candidates are confirmed at once, however many more there may come.
constexpr size_t kMostCandidates = 8192;

}  // namespace

/// Between unit vectors, the squared distance is twice the cosine distance.
double CenterSearch::as_square(double distance) const {
  return pass_->dataset.metric == Metric::cosine ? 2 * distance : distance;
}

const double* CenterSearch::measure(Indices rows, Indices labels) {
  double* distances = distances_.reserve(round_up(std::ssize(rows), kMaxBlockRows));
  pass_->distances(block_.begin, rows, as_array(pass_->centers), labels.data(), distances, scratch_);
  return distances;
}

bool CenterSearch::refine(Indices rows, Indices labels) {
  const int64_t room = round_up(std::ssize(rows), kMaxBlockRows);
  if (!screen_->refine(rows, labels, refined_lower_.reserve(room), refined_upper_.reserve(room), worker_)) return false;
  pass_->frame.correct({refined_upper_.data(), rows.size()});
  return true;
}

void CenterSearch::bound_loser(int32_t row, int32_t label, float lower) const {
  float& bound = bounds_.group(pass_->groups.group_of(label))[row];
  bound = std::min(bound, lower);
}

void CenterSearch::find_nearest(Indices rows, CenterRange centers, const Nearest& found) {
  screen_->nearest(rows, centers, found, worker_);
  counts_.scanned += std::ssize(rows) * centers.count;
  if (!pass_->frame.clamps()) return;
  // A screen's upper bound is void for a clamped row or center. The float64 distance takes its place, or else every
  // center would be left.
  std::vector<int32_t> places, picks, labels;
  for (int32_t i = 0; i < std::ssize(rows); ++i) {
    if (found.upper[i] < pass_->frame.clamped_from()) continue;
    places.push_back(i);
    picks.push_back(rows[i]);
    labels.push_back(pass_->groups.order()[centers.first + found.position[i]]);
  }
  const double* squares = measure(picks, labels);
  for (size_t i = 0; i < places.size(); ++i) found.upper[places[i]] = pass_->frame.upper(squares[i]);
}

/// With plain groups the screen's answers are the labels and the bounds, and only doubtful rows need more.
void CenterSearch::scan_plain(Indices rows) {
  const int count = static_cast<int>(rows.size());
  const CenterRange centers = pass_->groups.range(0);
  Nearest out = found_.reserve(count);
  const bool whole = count == block_.size;
  if (whole) out = {labels_, bounds_.upper, out.lower, bounds_.lower};
  find_nearest(rows, centers, out);
  for (int i = 0; !whole && i < count; ++i) {
    labels_[rows[i]] = out.position[i];
    bounds_.upper[rows[i]] = out.upper[i];
    bounds_.lower[rows[i]] = out.second[i];
  }
  for (const int32_t i : list_rows(
           count, list_.data(), [second = out.second, upper = out.upper](int at) { return second[at] <= upper[at]; })) {
    leads_[lead_count_++] = {rows[i], kNoLabel, out.lower[i], out.second[i], centers};
    labels_[rows[i]] = kNoLabel;
    bounds_.lower[rows[i]] = kInfinity;
  }
}

/// The rows' bounds for this group hold for its centers behind the range.
void CenterSearch::scan(Indices rows, CenterRange centers) {
  if (rows.empty()) return;
  const Nearest out = found_.reserve(std::ssize(rows));
  find_nearest(rows, centers, out);

  const int32_t *order = &pass_->groups.order()[centers.first], *labels = labels_;
  float *lower = bounds_.group(pass_->groups.group_of(order[0])), *upper = bounds_.upper;
  Lead* next = &leads_[lead_count_];
  // Masks stand in for branches, each of which would be a coin toss.
  const auto either = [](int32_t mask, float a, float b) {
    return std::bit_cast<float>((std::bit_cast<int32_t>(a) & mask) | (std::bit_cast<int32_t>(b) & ~mask));
  };
  const auto label_unless = [](int32_t mask, int32_t label) { return label | (mask & kNoLabel); };
  // Every lead is written, and one that is not kept is overwritten by the next.
  const auto keep_if = [&next](int32_t mask, const Lead& lead) {
    *next = lead;
    next += mask & 1;
  };
  for (size_t i = 0; i < rows.size(); ++i) {
    const int32_t row = rows[i], label = order[out.position[i]], own = -static_cast<int32_t>(label == labels[row]);
    const float second = out.second[i], rival = either(own, second, out.lower[i]);
    const float before = lower[row], limit = std::min(upper[row], out.upper[i]);
    const int32_t open = -static_cast<int32_t>(rival <= limit);
    upper[row] = limit;
    lower[row] = either(open, before, before < rival ? before : rival);
    keep_if(open, {row, label_unless(own, label), rival, second, centers});
  }
  lead_count_ = next - leads_.data();
}

void CenterSearch::scan_all(Indices rows) {
  for (const int32_t row : rows) {
    labels_[row] = kNoLabel;
    bounds_.upper[row] = kInfinity;
  }
  for (int group = 0; group < pass_->groups.count(); ++group) {
    for (const int32_t row : rows) bounds_.group(group)[row] = kInfinity;
    scan(rows, pass_->groups.range(group));
  }
}

/// Adding up a center's shifts soon makes an upper bound loose, and every group's scan would pay for that.
void CenterSearch::measure_own_centers(Indices rows) {
  const std::span labels(list_.data(), rows.size());
  std::ranges::transform(rows, labels.begin(), [&](int32_t row) { return labels_[row]; });
  const double* exact = refine(rows, labels) ? nullptr : measure(rows, labels);
  const Frame& frame = pass_->frame;
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    float& upper = bounds_.upper[rows[i]];
    upper = std::min(upper, exact != nullptr ? frame.upper(as_square(exact[i])) : refined_upper_[i]);
    own_lower_[rows[i]] = exact != nullptr ? frame.lower(as_square(exact[i])) : refined_lower_[i];
  }
}

/// In each group, a row meets the shortest prefix behind which its bound rules out every center.
void CenterSearch::scan_prefixes(const Scans& scans) {
  measure_own_centers(scans.rows);
  int32_t* lists = by_prefix_.reserve(Prefixes::kMost * bounds_.stride);
  for (int group = 0; group < pass_->groups.count(); ++group) {
    const Prefixes prefixes = scans.prefixes[group];
    float* lower = bounds_.group(group);
    const float* upper = bounds_.upper;
    std::array<int32_t, Prefixes::kMost> sizes{};
    for (const int32_t row : list_rows(block_.size, list_.data(), [=](int at) { return lower[at] <= upper[at]; })) {
      const float bound = lower[row], limit = upper[row];
      int prefix = 0;
      for (const float regained : prefixes.regained) prefix += bound + regained <= limit ? 1 : 0;
      lower[row] = prefix < Prefixes::kMost ? bound + prefixes.regained[prefix] : kInfinity;
      lists[(prefix - 1) * bounds_.stride + sizes[prefix - 1]++] = row;
    }
    const auto [first, count] = pass_->groups.range(group);
    for (int i = 0; i < Prefixes::kMost; ++i) {
      scan(Indices(lists + i * bounds_.stride, sizes[i]), {first, std::min((i + 1) * prefixes.step, count)});
    }
  }
}

void CenterSearch::nominate(int32_t row, int32_t label, float lower) {
  const auto add = [&](int32_t center, float bound) {
    candidate_rows_.push_back(row);
    candidate_labels_.push_back(center);
    candidate_lower_.push_back(bound);
  };
  if (label == labels_[row]) return;
  if (contests_[row].left < 0) {
    contests_[row] = {std::numeric_limits<double>::infinity(), kNoLabel, 0};
    contested_.push_back(row);
    if (labels_[row] != kNoLabel) add(labels_[row], own_lower_[row]);
  }
  add(label, lower);
  if (candidate_rows_.size() >= kMostCandidates) confirm();
}

/// Turns the leads into candidates, and lowers the groups' bounds to cover the other centers.
void CenterSearch::follow_leads() {
  const Groups& groups = pass_->groups;
  for (int64_t i = 0; i < lead_count_; ++i) {
    const Lead& lead = leads_[i];
    const float limit = bounds_.upper[lead.row];
    float others = lead.lower;
    if (lead.lower <= limit) {
      const bool alone = lead.label != kNoLabel && lead.second > limit;
      alone ? nominate(lead.row, lead.label, lead.lower) : lister_.defer(lead.row);
      others = alone ? lead.second : limit;
    }
    bound_loser(lead.row, groups.order()[lead.centers.first], others);
    if (i + 1 < lead_count_ && leads_[i + 1].centers == lead.centers) continue;
    counts_.rescanned += lister_.rescan(*screen_, groups, lead.centers, bounds_.upper, worker_,
                                        [&](int32_t row, int32_t label, float lower) { nominate(row, label, lower); });
  }
}

/// Takes out the candidates that lie beyond their row's upper bound, and those that are then left without a rival.
void CenterSearch::eliminate() {
  const size_t count = candidate_rows_.size();
  for (const int32_t row : contested_) contests_[row].left = contests_[row].label != kNoLabel ? 1 : 0;
  for (size_t i = 0; i < count; ++i) {
    contests_[candidate_rows_[i]].left += candidate_lower_[i] <= bounds_.upper[candidate_rows_[i]] ? 1 : 0;
  }
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    const int32_t row = candidate_rows_[i], label = candidate_labels_[i];
    const float lower = candidate_lower_[i];
    if (lower > bounds_.upper[row]) {
      bound_loser(row, label, lower);
    } else if (contests_[row].left == 1) {
      labels_[row] = label;
    } else {
      candidate_rows_[kept] = row;
      candidate_labels_[kept] = label;
      candidate_lower_[kept++] = lower;
    }
  }
  candidate_rows_.resize(kept);
  candidate_labels_.resize(kept);
  candidate_lower_.resize(kept);
}

/// Each candidate meets its row's best so far, and the loser's distance joins its group's bound.
void CenterSearch::confirm() {
  const double* distances = measure(candidate_rows_, candidate_labels_);
  for (size_t i = 0; i < candidate_rows_.size(); ++i) {
    Contest& best = contests_[candidate_rows_[i]];
    double distance = distances[i];
    int32_t label = candidate_labels_[i];
    if (std::pair(distance, label) < std::pair(best.distance, best.label)) {
      std::swap(best.distance, distance);
      std::swap(best.label, label);
    }
    if (label != kNoLabel) bound_loser(candidate_rows_[i], label, pass_->frame.lower(as_square(distance)));
  }
  counts_.confirmed += std::ssize(candidate_rows_);
  candidate_rows_.clear();
  candidate_labels_.clear();
  candidate_lower_.clear();
}

void CenterSearch::settle() {
  eliminate();
  if (!candidate_rows_.empty() && refine(candidate_rows_, candidate_labels_)) {
    for (int64_t i = 0; i < std::ssize(candidate_rows_); ++i) {
      float& upper = bounds_.upper[candidate_rows_[i]];
      upper = std::min(upper, refined_upper_[i]);
      candidate_lower_[i] = std::max(candidate_lower_[i], refined_lower_[i]);
    }
    eliminate();
  }
  confirm();
  for (const int32_t row : contested_) {
    Contest& best = contests_[row];
    best.left = -1;
    if (best.label == kNoLabel) continue;
    labels_[row] = best.label;
    bounds_.upper[row] = pass_->frame.upper(as_square(best.distance));
  }
  contested_.clear();
}

WorkCounts CenterSearch::run(const SearchPass& pass, Screen& screen, const Block& block, const Scans& scans,
                             int32_t* labels, const BlockBounds& bounds, int worker) {
  if (scans.rows.empty()) return {};
  pass_ = &pass;
  screen_ = &screen;
  block_ = block;
  labels_ = labels;
  bounds_ = bounds;
  worker_ = worker;
  counts_ = {.rows = std::ssize(scans.rows)};
  list_.reserve(bounds.stride);
  own_lower_.reserve(bounds.stride);
  contests_.reserve(bounds.stride, {0, kNoLabel, -1});
  leads_.reserve(pass.groups.count() * bounds.stride);
  lead_count_ = 0;

  screen.load(block, scans.rows, worker);
  if (!scans.prefixes.empty()) {
    scan_prefixes(scans);
  } else {
    pass.groups.plain() ? scan_plain(scans.rows) : scan_all(scans.rows);
  }
  follow_leads();
  settle();
  return counts_;
}

}  // namespace nearkit::detail
