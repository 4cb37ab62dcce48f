// The kernels that work on a fit's clusters. They are compared bit for bit.

#include "check/exact_number.h"
#include "check/recipes.h"

namespace nearkit::check {
namespace {

/// The clusters as move_rows leaves them. Some are empty, and some have only tiny sums. Spare limbs stay unset.
struct Clusters {
  int64_t cols, count;
  int32_t problems;
  Tensor units, weight_units, sums;  // The units are those of the first problem.

  explicit Clusters(Setup& s)
      : cols(s.shape.cols),
        count(s.shape.centers),
        problems(s.problems_in(count)),
        units(make_units(-70, kLimbBits, s.irregular ? 1 + s.below(3) : 2)),
        weight_units(make_units(-50, kLimbBits, 1 + s.below(2))),
        sums(int64, {cols + 3, std::max(units.extent(0), weight_units.extent(0)) - 1, count}) {
    for (int64_t label = 0; label < count; ++label) {
      const int64_t rows = s.below(6) == 0 ? 0 : 1 + s.below(1000), left = s.below(50);
      const bool tiny = s.below(6) == 0;
      sums.at<int64_t>(cols, 0, label) = rows + left;
      sums.at<int64_t>(cols + 1, 0, label) = -left;
      for (int64_t limb = 0; limb + 1 < weight_units.extent(0); ++limb) {
        sums.at<int64_t>(cols + 2, limb, label) = rows * (1 + s.below(int64_t{1} << 42));
      }
      for (int64_t i = 0; i < cols * (units.extent(0) - 1); ++i) {
        const int64_t spare = tiny || s.values == Values::ties ? 60 : s.values == Values::ragged ? s.below(64) : 1;
        sums.at<int64_t>(i % cols, i / cols, label) =
            rows == 0 || (tiny && i >= cols) ? 0 : static_cast<int64_t>(s.bits()) >> spare;
      }
    }
  }

  [[nodiscard]] int64_t problem_of(int64_t label) const { return label / (count / problems); }
  [[nodiscard]] double rows(int64_t label) const { return sums(cols, 0, label) + sums(cols + 1, 0, label); }
  [[nodiscard]] double moves(int64_t label) const { return sums(cols, 0, label) - sums(cols + 1, 0, label); }

  /// The float64 nearest to a column's sum over the sum of the divisor's parts.
  [[nodiscard]] double quotient(int64_t col, int64_t label, const std::vector<double>& divisor) const {
    ExactNumber rest;
    rest.add_limbs(col < cols ? units : weight_units, [&](int64_t limb) { return sums.at<int64_t>(col, limb, label); });
    const double whole = std::reduce(divisor.begin(), divisor.end()), first = rest.approximate() / whole;
    for (const double part : divisor) rest.add_product(first, part, -1);
    return first + rest.approximate() / whole;
  }
};

Case centers_case(Setup& s) {
  constexpr double kLeastLength = 0x1p-40;
  const Clusters in(s);
  const bool weighted = s.below(2) == 0, cosine = s.variant == "cosine";
  const double factor = s.irregular ? 0x1p10 : 1;
  const Tensor centers = s.data(float64, in.cols, in.count), next = s.matrix(float64, in.cols, in.count);
  const Tensor masses(float64, {in.count}), lengths(float64, {in.count});
  const auto compare = per_row(in.count, [=](Tally& tally, int64_t label) {
    std::vector<double> parts{weighted ? 0 : in.rows(label)}, mean(in.cols);
    for (int64_t limb = 0; weighted && limb + 1 < in.weight_units.extent(0); ++limb) {
      parts.push_back(in.sums(in.cols + 2, limb, label) * in.weight_units(limb));
    }
    const double weight = weighted ? in.quotient(in.cols + 2, label, {1}) : in.rows(label);
    // Each problem has twice the units of the one before.
    const double scale = std::ldexp(factor, static_cast<int>(in.problem_of(label)));
    for (int64_t col = 0; weight > 0 && col < in.cols; ++col) mean[col] = in.quotient(col, label, parts) * scale;
    const double length =
        cosine ? std::sqrt(ordered_sum(in.cols, true, [&](int64_t j) { return square(mean[j]); })) : 1;
    const double mass = length < kLeastLength ? 0 : weight * length;
    tally.same_bits(masses(label), mass, "masses", label);
    tally.same_bits(lengths(label), length, "lengths", label);
    for (int64_t col = 0; col < in.cols; ++col) {
      tally.same_bits(next(col, label), mass > 0 ? mean[col] / length : centers(col, label), "next", col, label);
    }
  });
  return {s.call(in.sums, stacked_units(in.units, in.problems, 2), stacked_units(in.weight_units, in.problems, 1),
                 centers, int32_t{weighted}, factor, kLeastLength)
              .into(masses, lengths, next),
          compare};
}

/// Every third center stands still.
Case ledger_case(Setup& s) {
  enum Field { kTerms = 7, kMass = kTerms, kBetween, kMoves, kRows, kFields };
  const Clusters in(s);
  const bool cosine = s.below(2) == 0, wide = s.variant == "wide";
  const Tensor roundings = Tensor(float64, {in.problems}).fill([&] { return s.uniform() * 0x1p-40; });
  const Tensor masses = s.weights(in.count), centers = s.data(float64, in.cols, in.count);
  const Tensor next = s.matrix(float64, in.cols, in.count).fill([&](int64_t col, int64_t label) {
    return label % 3 == 2 ? centers(col, label) : s.value(float64);
  });
  const Tensor points = Tensor(float64, {in.cols, in.problems}).fill([&] { return s.value(float64); });
  const Tensor previous = Tensor(float64, {kFields, in.count}).fill([&](int64_t field, int64_t label) {
    return field == kMoves ? in.moves(label) - static_cast<double>(s.below(3)) : square(s.value(float64));
  });
  const Tensor ledger(float64, {kFields, in.count}), totals(float64, {kTerms, in.problems});

  const auto compare = [=](Tally& tally) {
    std::vector<std::array<double, kTerms>> sums(in.problems);
    for (int64_t label = 0; label < in.count; ++label) {
      const int64_t problem = in.problem_of(label);
      const auto error = [rounding = roundings(problem)](double term, double mass) {
        return 0x1p-51 * term + rounding * (2 * std::sqrt(term * mass) + mass * rounding);
      };
      const auto to = [&](const Tensor& others, int64_t i) { return squared_distance(next, label, others, i, wide); };
      const double mass = masses(label),
                   shift = std::max(to(centers, label), std::numeric_limits<double>::denorm_min());
      const double between = cosine ? mass : mass * to(points, problem), gain = mass * shift * (cosine ? 0.5 : 1);
      const double old = previous(kBetween, label), old_error = error(old, previous(kMass, label));
      std::array<double, kFields> entry{old - between,
                                        old_error + error(between, mass),
                                        gain,
                                        error(gain, mass),
                                        shift,
                                        1,
                                        mass == 0 ? 1.0 : 0.0,
                                        mass,
                                        between,
                                        in.moves(label),
                                        in.rows(label)};
      if (in.moves(label) == previous(kMoves, label)) std::fill_n(entry.begin(), kTerms - 1, 0);
      for (int field = 0; field < kFields; ++field)
        tally.same_bits(ledger(field, label), entry[field], "ledger", field, label);
      for (int field = 0; field < kTerms; ++field) sums[problem][field] += entry[field];
    }
    tally.each(totals, "totals", [&](int64_t field, int64_t problem) { return sums[problem][field]; });
  };
  return {s.call(in.sums, masses, next, centers, points, previous, roundings, int32_t{cosine}).into(ledger, totals),
          compare};
}

}  // namespace

Recipe recipes::next_centers() { return {centers_case, {{{1, 128, 256}}}}; }
Recipe recipes::keep_ledger() { return {ledger_case, {{{1, 8, 256}, "narrow"}, {{1, 128, 256}, "wide"}}}; }

}  // namespace nearkit::check
