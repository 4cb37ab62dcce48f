#include "search/search.h"

#include <limits>

namespace nearkit::detail {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Candidates are confirmed, and lower bounds listed, in batches of about these sizes.
constexpr size_t kPairBatch = 4096;
constexpr int64_t kRescanBounds = 32768;

/// As std::lower_bound, for a value that is near the start.
Picks::iterator first_not_below(Picks::iterator at, Picks::iterator end, int32_t value) {
  while (end - at > 16 && at[16] < value) at += 16;
  return at + std::count_if(at, at + std::min<ptrdiff_t>(end - at, 16), [&](int32_t other) { return other < value; });
}

}  // namespace

Nearest Search::room_for(int64_t entries) {
  const int64_t room = round_up(entries, 1024) + kRowPadding;
  float* bounds = entry_bounds_.reserve(3 * room);
  return {positions_.reserve(room), bounds, bounds + room, bounds + 2 * room};
}

/// One group keeps the centers in their own order, so a position is a label.
void Search::scan_one_group() {
  const Picks rows = scans_->rows;
  const int count = static_cast<int>(rows.size());
  Nearest out = room_for(count);
  const bool whole = count == block_.size;
  if (whole) out = {labels_, bounds_.upper, out.lower, bounds_.lower};
  screen_->nearest(rows, 0, out, worker_);
  effort_.scanned += count * pass_->groups.size();

  for (int i = 0; !whole && i < count; ++i) {
    labels_[rows[i]] = out.position[i];
    bounds_.upper[rows[i]] = out.upper[i];
    bounds_.lower[rows[i]] = out.second[i];
  }
  const Picks doubts =
      list_rows(count, doubts_.reserve(kMaxBlockRows), [=](int i) { return out.second[i] <= out.upper[i]; });
  for (const int32_t i : doubts) doubtful_.push_back(rows[i]);
}

void Search::scan_groups() {
  const Groups& groups = pass_->groups;
  int32_t total = 0;
  for (int group = 0; group < groups.count(); ++group) {
    first_entry_[group] = total;
    total += static_cast<int32_t>(scans_->by_group[group].size());
  }
  entries_ = room_for(total);
  Leader* leaders = leaders_.reserve(kMaxBlockRows);
  for (const int32_t row : scans_->rows) leaders[row] = {kInfinity, kInfinity, 0};

  for (int group = 0; group < groups.count(); ++group) {
    const Picks rows = scans_->by_group[group];
    if (rows.empty()) continue;
    const Nearest out = entries_.from(first_entry_[group]);
    screen_->nearest(rows, group, out, worker_);
    effort_.scanned += std::ssize(rows) * std::ssize(groups.labels(group));
    float* bounds = &bounds_.group(group, 0);
    int32_t entry = first_entry_[group] * kMaxGroups + group;
    for (size_t i = 0; i < rows.size(); ++i, entry += kMaxGroups) {
      Leader& leader = leaders[rows[i]];
      const float lower = out.lower[i], lowest = leader.lowest;
      bounds[rows[i]] = lower;
      // With a mask, since a branch here would be a coin toss.
      leader.entry ^= (leader.entry ^ entry) & -static_cast<int32_t>(lower < lowest);
      leader.runner_up = std::min(leader.runner_up, std::max(lowest, lower));
      leader.lowest = std::min(lowest, lower);
    }
  }

  for (const int32_t row : scans_->rows) {
    const int entry = leaders[row].entry / kMaxGroups, group = leaders[row].entry % kMaxGroups;
    bounds_.upper[row] = entries_.upper[entry];
    if (std::min(leaders[row].runner_up, entries_.second[entry]) <= entries_.upper[entry]) {
      doubtful_.push_back(row);
    } else {
      labels_[row] = groups.order()[group * groups.size() + entries_.position[entry]];
      bounds_.group(group, row) = entries_.second[entry];
    }
  }
}

/// Finds the doubtful rows for which the group has candidates. One candidate is known already; more need a rescan.
void Search::list_candidates(int group) {
  const Picks rows = scans_->by_group[group];
  const float *lower = &bounds_.group(group, 0), *upper = bounds_.upper;
  const Picks open = list_rows(static_cast<int>(doubtful_.size()), doubts_.reserve(kMaxBlockRows),
                               [&](int i) { return lower[doubtful_[i]] <= upper[doubtful_[i]]; });
  auto at = rows.begin();
  rescans_.clear();
  for (const int32_t i : open) {
    const int32_t row = doubtful_[i];
    at = std::ssize(rows) == block_.size ? rows.begin() + row : first_not_below(at, rows.end(), row);
    if (at == rows.end() || *at != row) continue;
    const int64_t entry = first_entry_[group] + (at - rows.begin());
    if (entries_.second[entry] <= bounds_.upper[row]) {
      rescans_.push_back(row);
    } else {
      bounds_.group(group, row) = entries_.second[entry];
      add_candidate(row, pass_->groups.labels(group)[entries_.position[entry]]);
    }
  }
}

void Search::rescan(int group) {
  const Picks labels = pass_->groups.labels(group);
  const auto size = static_cast<int>(labels.size());
  const size_t batch = round_up(ceil_div(kRescanBounds, std::ssize(labels)), 32);
  for (size_t first = 0; first < rescans_.size(); first += batch) {
    const Picks rows = Picks(rescans_).subspan(first, std::min(batch, rescans_.size() - first));
    const LowerBounds found = screen_->lower_bounds(rows, group, worker_);
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      const float upper = bounds_.upper[rows[i]];
      const float* lower = found.values + i * found.row_stride;
      if (found.center_stride != 1) {
        float* dense = gathered_bounds_.reserve(size);
        for (int c = 0; c < size; ++c) dense[c] = lower[c * found.center_stride];
        lower = dense;
      }
      for (const int32_t c : list_rows(size, doubts_.reserve(size), [=](int at) { return lower[at] <= upper; })) {
        add_candidate(rows[i], labels[c]);
      }
      // The others lie beyond this, and a candidate that loses is about as near.
      bounds_.group(group, rows[i]) = upper;
      if (pair_rows_.size() >= kPairBatch) confirm();
    }
  }
  effort_.rescanned += std::ssize(rescans_) * std::ssize(labels);
}

void Search::add_candidate(int32_t row, int32_t label) {
  pair_rows_.push_back(row);
  pair_labels_.push_back(label);
}

/// Between unit vectors, the squared distance is twice the cosine distance.
double Search::as_square(double distance) const {
  return pass_->dataset.metric == Metric::cosine ? 2 * distance : distance;
}

/// Each candidate meets its row's best so far, and the loser's distance joins its group's bound.
void Search::confirm() {
  double* distances = pair_distances_.reserve(std::max(std::ssize(pair_rows_), int64_t{2 * kPairBatch}));
  pass_->distances(block_.begin, pair_rows_, as_array(pass_->centers), pair_labels_.data(), distances, scratch_);
  for (size_t i = 0; i < pair_rows_.size(); ++i) {
    Best& best = best_[pair_rows_[i]];
    Best loser{distances[i], pair_labels_[i]};
    if (std::pair(loser.distance, loser.label) < std::pair(best.distance, best.label)) std::swap(best, loser);
    if (loser.label < 0) continue;
    float& bound = bounds_.group(pass_->groups.group_of(loser.label), pair_rows_[i]);
    bound = std::min(bound, pass_->frame.lower(as_square(loser.distance)));
  }
  effort_.confirmed += std::ssize(pair_rows_);
  pair_rows_.clear();
  pair_labels_.clear();
}

Effort Search::run(const SearchPass& pass, Screen& screen, const Block& block, const Scans& scans, int32_t* labels,
                   const BlockBounds& bounds, int worker) {
  if (scans.rows.empty()) return {};
  pass_ = &pass;
  screen_ = &screen;
  block_ = block;
  scans_ = &scans;
  labels_ = labels;
  bounds_ = bounds;
  worker_ = worker;
  effort_ = {.rows = std::ssize(scans.rows)};
  doubtful_.clear();

  screen.load(block, scans.rows, worker);
  const int groups = pass.groups.count();
  groups == 1 ? scan_one_group() : scan_groups();
  if (doubtful_.empty()) return effort_;

  best_.reserve(kMaxBlockRows);
  for (const int32_t row : doubtful_) best_[row] = {std::numeric_limits<double>::infinity(), -1};
  if (groups == 1) rescans_ = doubtful_;
  for (int group = 0; group < groups; ++group) {
    if (groups > 1) list_candidates(group);
    rescan(group);
  }
  confirm();
  for (const int32_t row : doubtful_) {
    labels[row] = best_[row].label;
    bounds.upper[row] = pass.frame.upper(as_square(best_[row].distance));
  }
  return effort_;
}

}  // namespace nearkit::detail
