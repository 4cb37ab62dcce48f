// k-means++ on a pool of candidates whose nearer rows are listed. The draws and their order are those of
// src/jobs/kmeans/seeding/seeding.cpp, so the seeds are too.
#pragma once

#include "algorithms/running_sums.h"
#include "algorithms/seeding.h"

namespace nearkit::algorithms {

/// SplitMix64's state after so many numbers, and the number that it gives there.
inline Expr random_state(const Expr& state, const Expr& numbers) {
  return cast<uint64_t>(state) + cast<uint64_t>(numbers) * Expr(uint64_t{0x9e3779b97f4a7c15});
}
inline Expr random_bits(Expr x) {
  x = (x ^ x >> 30) * Expr(uint64_t{0xbf58476d1ce4e5b9});
  x = (x ^ x >> 27) * Expr(uint64_t{0x94d049bb133111eb});
  return x ^ x >> 31;
}

/// The upper half of the 128 bits of draw * limit.
inline Expr scale_draw(const Expr& draw, const Expr& limit) {
  const auto low = [](const Expr& x) { return x & Expr(uint64_t{0xffffffff}); };
  const Expr n = cast<uint64_t>(limit), middle = (draw >> 32) * low(n) + (low(draw) * low(n) >> 32);
  return cast<int64_t>((draw >> 32) * (n >> 32) + (middle >> 32) + ((low(draw) * (n >> 32) + low(middle)) >> 32));
}

/// The rows' distances to their nearest seeds, and what makes sampling weights of them.
struct Sampled {
  ImageParam closest, weights;
  Expr scale;

  [[nodiscard]] Expr weight_at(const Expr& i, const Expr& distance) const {
    return sampling_weight(distance, weights(i), scale);
  }
  [[nodiscard]] Expr weight_at(const Expr& i) const { return weight_at(i, closest(i)); }
};

/// Draw i is one of the `total` sampling weight of all rows, of which `before` lies before these. index(i) is its row,
/// or -1 if that is not among them. Otherwise drawn(i) gets its {distance, weight, sampling weight}.
struct Draws {
  Func index{"index"}, drawn{"drawn"};
  Position found;
};

inline Draws draw_rows(const Sampled& rows, const ImageParam& sums, const Expr& random, const Expr& total,
                       const Expr& before) {
  Draws s;
  const Expr point = scale_draw(random_bits(random_state(random, row + 1)), total) - before;
  const Expr here = point >= 0 && point < sums(extent(sums) - 1);
  s.found = position_in(sums, point, here);
  s.index(row) = select(here, s.found.position(row), -1);
  const Expr i = clamp(s.index(row), 0, extent(sums) - 1);
  s.drawn(row) = {undef<double>(), undef<double>(), undef<int64_t>()};
  s.drawn(row) =
      select(s.index(row) >= 0, Tuple(rows.closest(i), rows.weights(i), rows.weight_at(i)), Tuple(s.drawn(row)));
  return s;
}

/// The pairs of a row and a slot of the pool, with their distances. A negative row is no pair.
struct Gains {
  ImageParam rows, slots, distances;
};

/// An array that is updated in place, by some of the pairs.
struct GainUpdate {
  Func out{"updated"};
  RDom pairs;
};

/// out(bin, slot) grows by the sampling weight that each taken slot would save. The bins spread the additions.
inline GainUpdate add_savings(const Sampled& rows, const Gains& gains, const ImageParam& taken, int bins) {
  GainUpdate s{.pairs = RDom(0, extent(gains.rows))};
  const Expr pair = min(s.pairs, extent(gains.rows) - 1);
  s.pairs.where(taken(pick(gains.slots, pair, extent(taken))) != 0 && gains.rows(pair) >= 0);
  // With a clamp here, Halide would not see that the sum is written where it is read, and use no atomic addition.
  const Expr slot = unsafe_promise_clamped(gains.slots(s.pairs), 0, extent(taken) - 1);
  const Expr i = pick(gains.rows, pair, extent(rows.closest));
  s.out(lane, center) = undef<int64_t>();
  s.out(s.pairs % bins, slot) += rows.weight_at(i) - rows.weight_at(i, min(gains.distances(pair), rows.closest(i)));
  return s;
}

/// src/kernels/draws.h says what these mean.
enum SeedingField { kRandom, kTotal, kSeeds, kNext, kWinner, kGoingOn, kSeedingFields };

/// out(row), the distance to the nearest seed, takes in the winner.
inline GainUpdate accept_seed(const Gains& gains, const ImageParam& status, const Expr& row_count) {
  GainUpdate s{.pairs = RDom(0, extent(gains.rows))};
  const Expr pair = min(s.pairs, extent(gains.rows) - 1), i = pick(gains.rows, pair, row_count);
  s.pairs.where(gains.slots(pair) == status(int{kWinner}) && gains.rows(pair) >= 0);
  s.out(row) = undef<double>();
  s.out(i) = min(s.out(i), gains.distances(pair));
  return s;
}

struct RoundInputs {
  ImageParam distances, taken, winners, status;  // The state, as the last round left it.
  ImageParam weights, drawn, between, savings;   // Of the pool. between(slot, slot) is a distance.
  Expr scale, candidates, first_seeds, k, least_total;
  int slots, bins;
};

/// Ends a round and begins the next. state(row) is {distance, taken, winner, status}, with an entry for each of
/// `slots`.
struct NextRound {
  Func saving{"saving"}, best{"best"}, accepted{"accepted"}, tally{"tally"}, state{"state"};
};

inline NextRound next_round(const RoundInputs& in) {
  NextRound s;
  const Expr size = extent(in.weights), own = min(row, size - 1);
  const auto status = [&](int field) { return in.status(field); };
  const RDom bins(0, in.bins), slots(0, in.slots);

  // The taken slot that saves the most, and the earliest on a tie. Each slot finds it for itself.
  s.saving(row) = select(row < size && in.taken(row) != 0, sum(in.savings(bins, own)), -1);
  s.best(row) = {cast<int64_t>(-1), -1};
  s.best(row) = select(s.saving(slots) > s.best(row)[0], Tuple(s.saving(slots), slots), Tuple(s.best(row)));
  const Expr winner = s.best(row)[1], won = winner >= 0;
  const Expr total = status(kTotal) - max(s.best(row)[0], 0), seeds = status(kSeeds) + cast<int64_t>(won);
  const Expr distance =
      select(won, min(in.distances(own), in.between(own, clamp(winner, 0, size - 1))), in.distances(own));
  const Expr going_on = status(kGoingOn) != 0 && !(won && (seeds == in.k || total < in.least_total));

  // A slot is accepted with the probability (its sampling weight now) / (that weight when it was drawn).
  const Expr next = cast<int32_t>(status(kNext));
  const Expr draw = scale_draw(random_bits(random_state(status(kRandom), row - next + 1)), in.drawn(own));
  s.accepted(row) =
      cast<int32_t>(row >= next && row < size && draw < sampling_weight(distance, in.weights(own), in.scale));
  // {The accepted slots before this one, all of them, the slots that are used up in finding the candidates}.
  s.tally(row) = {0, 0, 0};
  const Expr found = s.tally(row)[1];
  s.tally(row) = {s.tally(row)[0] + select(slots < row, s.accepted(slots), 0), found + s.accepted(slots),
                  select(found < in.candidates, slots + 1, s.tally(row)[2])};
  const Expr enough = going_on && found >= in.candidates, end = select(going_on, min(s.tally(row)[2], size), next);

  const std::vector<Expr> fields{cast<int64_t>(random_state(status(kRandom), end - next)),
                                 total,
                                 seeds,
                                 cast<int64_t>(end),
                                 cast<int64_t>(winner),
                                 cast<int64_t>(enough),
                                 cast<int64_t>(0)};
  s.state(row) = {distance, cast<int32_t>(enough && s.accepted(row) != 0 && s.tally(row)[0] < in.candidates),
                  select(won && row == status(kSeeds) - in.first_seeds, winner, in.winners(row)),
                  mux(min(row, int{kSeedingFields}), fields)};
  return s;
}

}  // namespace nearkit::algorithms
