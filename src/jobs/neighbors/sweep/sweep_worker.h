// One thread's share of a screened sweep: blocks of queries against parts of a packed range.
#pragma once

#include "jobs/neighbors/sweep/column_shortlists.h"
#include "jobs/neighbors/sweep/pair_batch.h"
#include "jobs/neighbors/sweep/score_tile.h"
#include "kernels/neighbors.h"

namespace nearkit::detail {

struct SweepPlan {
  /// A base against itself gets by with half of the pairs, since a query meets only the rows after its own.
  bool symmetric = false;
  /// Where those rows learn of the query. Within a radius there is no need, since they share its pairs.
  ColumnShortlists* columns = nullptr;
  int64_t capacity = 0;  // Of a shortlist.
  bool batched = false;  // Whether a block's queries are confirmed together.
};

class SweepWorker {
 public:
  SweepWorker(Context& context, const PackedBase& packed, NeighborLists& lists, const SweepPlan& plan);

  /// `part` counts the packed rows, and begins a panel. Returns the number of pairs that were confirmed.
  int64_t run(const Block& block, RowRange part);

 private:
  /// What a query's shortlist is being filled for.
  enum class Aim : uint8_t { sample, guess, neighbors, later, done };

  void start(const Block& block);
  void restart(int query, Aim aim, double known);
  void guess_limits(RowRange part);
  void scan(RowRange part);
  void scan_run(RowRange rows);
  /// Whether a query's limit rests on a guess that k rows have not yet borne out.
  [[nodiscard]] bool is_unproven(int query) const {
    return aims_[query] == Aim::guess && shortlists_[query].known() >= guesses_[query];
  }
  void relieve(int query);
  void collect(int first, const kernels::PanelRun& panels, RowRange rows);
  void collect_columns(int first, const kernels::PanelRun& panels, RowRange rows);
  /// No row with a higher true score can join those that the query has confirmed.
  [[nodiscard]] double known_score(int query) const;
  /// With `rank`, these confirm only the best rows of a shortlist.
  void confirm(int query, TopK<float>* rank);
  void confirm_block(TopK<float>* rank);

  Context& context_;
  const PackedBase& packed_;
  NeighborLists& lists_;
  SweepPlan plan_;
  ScoreTile tile_;
  int64_t first_query_ = 0, confirmed_ = 0;
  QueryBlock queries_;
  Vector<Shortlist> shortlists_;
  Vector<Aim> aims_;
  Vector<double> guesses_;
  int step_ = 0;  // The queries of a tile.
  ColumnShortlists::Scratch scratch_;
  TopK<float> rank_;
  PairBatch batch_;
  Storage<float> offsets_, minima_;  // What turns each query's scores into bounds, and the lowest of a column.
};

}  // namespace nearkit::detail
