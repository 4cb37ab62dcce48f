#include "jobs/neighbors/sweep/sweep_worker.h"

namespace nearkit::detail {
namespace {

/// The first run of a task, in rows. The limits are loose at first, so runs start short and then double.
constexpr int64_t kFirstRun = 256;

/// For many neighbours, most of the rows on a shortlist would get there only while its limit is loose. So a sample of
/// short runs, a 16th of the rows, first gives a guess at the limit.
constexpr int64_t kLeastGuessedNeighbors = 128, kSampleRun = kRowPadding, kSampleStep = 16 * kSampleRun;

/// The sample's share of k neighbours, and five standard deviations more.
int64_t sampled_neighbors(int64_t k) {
  const double share = static_cast<double>(k * kSampleRun) / kSampleStep;
  return std::llround(share + 5 * std::sqrt(share) + 4);
}

}  // namespace

SweepWorker::SweepWorker(Context& context, const PackedBase& packed, NeighborLists& lists, const SweepPlan& plan)
    : context_(context), packed_(packed), lists_(lists), plan_(plan), tile_(context.target(), packed.type()) {}

int64_t SweepWorker::run(const Block& block, RowRange part) {
  start(block);
  const int64_t k = lists_.k();
  if (k >= kLeastGuessedNeighbors && part.count >= 32 * k && !plan_.symmetric) {
    guess_limits(part);
    scan(part);
    // A guess that was too low is rare. Its query goes round again.
    for (int i = 0; i < block.size; ++i) {
      if (aims_[i] == Aim::later || is_unproven(i)) {
        restart(i, Aim::neighbors, known_score(i));
      } else {
        aims_[i] = Aim::done;
      }
    }
  }
  scan(part);
  if (!lists_.by_radius()) confirm_block(&rank_);
  confirm_block(nullptr);
  return confirmed_;
}

void SweepWorker::start(const Block& block) {
  first_query_ = block.begin;
  confirmed_ = 0;
  step_ = static_cast<int>(
      round_up(ceil_div(block.size, ceil_div(block.size, ScoreTile::kMostQueries)), tile_.tile_rows()));
  queries_.load(context_.target(), lists_.base(), packed_, lists_.queries(), block);
  shortlists_.resize(block.size);
  aims_.resize(block.size);
  for (int i = 0; i < block.size; ++i) {
    double known = known_score(i);
    if (plan_.columns != nullptr) {
      known = std::min(known, plan_.columns->known(block.begin + i) + queries_.tolerance(i).offset);
      offsets_.reserve(block.size)[i] = queries_.norm(i) * (1 - lists_.base().frame.slack());
    }
    restart(i, Aim::neighbors, known);
  }
}

void SweepWorker::restart(int query, Aim aim, double known) {
  const int64_t k = aim == Aim::sample ? sampled_neighbors(lists_.k()) : lists_.k();
  shortlists_[query].reset(k, plan_.capacity, queries_.tolerance(query), known);
  aims_[query] = aim;
}

void SweepWorker::guess_limits(RowRange part) {
  const auto size = static_cast<int>(aims_.size());
  guesses_.resize(size);
  for (int i = 0; i < size; ++i) restart(i, Aim::sample, guesses_[i] = known_score(i));
  for (int64_t done = kSampleStep / 2; done + kSampleRun <= part.count; done += kSampleStep) {
    scan_run({part.begin + done, kSampleRun});
  }
  for (int i = 0; i < size; ++i) {
    shortlists_[i].take(scratch_.positions);
    // With many more doubts than neighbours, the shortlist would be full before the guess is borne out.
    const bool fits =
        3 * std::ssize(scratch_.positions) * lists_.k() < 2 * plan_.capacity * sampled_neighbors(lists_.k());
    const bool is_lower = fits && aims_[i] == Aim::sample && shortlists_[i].known() < guesses_[i];
    if (is_lower) guesses_[i] = shortlists_[i].known();
    restart(i, is_lower ? Aim::guess : Aim::neighbors, guesses_[i]);
  }
}

void SweepWorker::scan(RowRange part) {
  const Target target = context_.target();
  const Panels::Layout layout = packed_.panels().layout();
  int64_t longest = ScoreTile::most_pairs(target) / step_;
  if (step_ < std::ssize(aims_)) {
    longest = std::min(longest, target.tuning().run_bytes / layout.center_bytes(packed_.cols(lists_.base())));
  }
  for (int64_t done = 0; done < part.count && !lists_.stopped();) {
    const int64_t wanted = round_up(std::max<int64_t>(std::min(longest, std::max(done, kFirstRun)), 1), layout.panel);
    const RowRange rows{part.begin + done, std::min(wanted, part.count - done)};
    scan_run(rows);
    done += rows.count;
  }
}

void SweepWorker::scan_run(RowRange rows) {
  const kernels::PanelRun panels = packed_.panels().run(rows.begin, rows.count);
  for (int first = 0; first < std::ssize(aims_); first += step_) {
    if (plan_.symmetric && first_query_ + first >= packed_.range().begin + rows.begin + rows.count) break;
    const int count = std::min(step_, static_cast<int>(aims_.size()) - first);
    if (std::ranges::all_of(std::span(aims_).subspan(first, count), [](Aim aim) { return aim >= Aim::later; }))
      continue;
    tile_.compute(queries_.listed(first, count), panels);
    collect(first, panels, rows);
    if (plan_.columns != nullptr) collect_columns(first, panels, rows);
  }
  context_.poll();
}

double SweepWorker::known_score(int query) const {
  return queries_.tolerance(query).score_of(lists_.last_key(first_query_ + query));
}

void SweepWorker::collect(int first, const kernels::PanelRun& panels, RowRange rows) {
  const Array scores = tile_.scores();
  const bool admits_all = !plan_.symmetric && lists_.input().mask.is_full() && !lists_.input().first_own;
  for (int i = 0; i < scores.rows(); ++i) {
    const int query = first + i;
    if (aims_[query] >= Aim::later) continue;
    const int64_t asker = first_query_ + query;
    const float* own = static_cast<const float*>(scores.data) + i * scores.cols();
    Shortlist& list = shortlists_[query];
    for (const int32_t col : tile_.within(i, list.limit(), rows.count)) {
      const float score = own[col];
      if (score > list.limit()) continue;
      const int64_t at = rows.begin + col;
      const int32_t position = packed_.position(at);
      const int64_t row = packed_.range().begin + position;
      if (!admits_all && ((plan_.symmetric && row < asker) || !lists_.input().admits(asker, row))) continue;
      list.add(position, score, queries_.worst_case(query, at, score, panels));
      if (!list.crowded()) continue;
      relieve(query);
      if (aims_[query] == Aim::later) break;
    }
  }
}

void SweepWorker::relieve(int query) {
  Shortlist& list = shortlists_[query];
  // No row may be confirmed twice, so a query that may still start again has none confirmed.
  if (aims_[query] == Aim::sample || is_unproven(query)) {
    if (!list.make_room()) aims_[query] = Aim::later;
    return;
  }
  // Worst cases keep the limit falling, so confirming can wait while there is room.
  if (list.make_room()) return;
  confirm(query, &rank_);
  if (!list.make_room()) confirm(query, nullptr);
}

void SweepWorker::collect_columns(int first, const kernels::PanelRun& panels, RowRange rows) {
  const Array scores = tile_.scores();
  const float* offsets = &offsets_[first];
  const std::span minima(minima_.reserve(scores.cols()), scores.cols());
  Kernel<kernels::ColumnMinima>(context_.target(),
                                ElementType::float32)({scores, Array::vector(offsets, scores.rows()), minima});

  std::array<ColumnShortlists::Candidate, ScoreTile::kMostQueries + kRowPadding> candidates;
  for (int64_t col = 0; col < rows.count; ++col) {
    const int64_t row = packed_.range().begin + rows.begin + col;
    const float limit = plan_.columns->limit(row);
    if (minima[col] > limit) continue;
    size_t count = 0;
    const float* score = static_cast<const float*>(scores.data) + col;
    const int64_t earlier = std::min(scores.rows(), row - first_query_ - first);
    for (int i = 0; i < earlier; ++i, score += scores.cols()) {
      if (*score + offsets[i] > limit) continue;
      const int query = first + i;
      if (!lists_.input().mask.allows(first_query_ + query)) continue;
      candidates[count++] = {
          static_cast<int32_t>(first_query_ + query), *score + offsets[i],
          queries_.worst_case(query, rows.begin + col, *score, panels) + queries_.tolerance(query).shift};
    }
    if (count > 0) plan_.columns->add(row, {candidates.data(), count}, scratch_);
  }
}

void SweepWorker::confirm_block(TopK<float>* rank) {
  const auto size = static_cast<int>(shortlists_.size());
  for (int query = 0; query < size; ++query) {
    if (!plan_.batched) {
      confirm(query, rank);
      continue;
    }
    shortlists_[query].tighten(known_score(query));
    shortlists_[query].take(scratch_.positions, rank);
    confirmed_ += std::ssize(scratch_.positions);
    batch_.add(first_query_ + query, scratch_.positions);
    if (query + 1 == size || batch_.pairs() > size * lists_.k()) {
      batch_.confirm(lists_, packed_.range().begin, scratch_.lists);
      context_.poll();
    }
  }
}

void SweepWorker::confirm(int query, TopK<float>* rank) {
  shortlists_[query].take(scratch_.positions, rank);
  confirmed_ += std::ssize(scratch_.positions);
  const int64_t asker = first_query_ + query, begin = packed_.range().begin;
  lists_.drop_settled(asker, begin, scratch_.positions);
  lists_.prefetch(begin, scratch_.positions);
  const std::span<const Neighbor> found = lists_.measure(asker, begin, scratch_.positions, scratch_.lists);
  lists_.add(asker, found);
  if (!found.empty()) shortlists_[query].tighten(known_score(query));
  if (!plan_.symmetric || plan_.columns != nullptr) return;
  for (const Neighbor& neighbor : found) lists_.add(neighbor.index, std::array{Neighbor{neighbor.key, asker}});
}

}  // namespace nearkit::detail
