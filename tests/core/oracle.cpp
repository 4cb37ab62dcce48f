#include "oracle.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace nearkit::test::oracle {
namespace {

/// A sum of products of two float64 values, as one long integer in base 2^32.
class BigSum {
 public:
  void add(double a, double b) {
    int a_exponent = 0, b_exponent = 0;
    const auto mantissa = [](double x, int& exponent) {
      return static_cast<uint64_t>(std::ldexp(std::frexp(std::abs(x), &exponent), 53));
    };
    Wide product = Wide{mantissa(a, a_exponent)} * mantissa(b, b_exponent);
    const int bit = a_exponent + b_exponent - 106 - kLowestExponent;
    const int64_t sign = (a < 0) == (b < 0) ? 1 : -1;
    for (int at = bit / 32; product != 0; ++at, product >>= 32) {
      const uint64_t part = static_cast<uint64_t>(product & 0xffffffffU) << bit % 32;
      digits_[at] += sign * static_cast<int64_t>(part & 0xffffffffU);
      digits_[at + 1] += sign * static_cast<int64_t>(part >> 32);
    }
  }

  [[nodiscard]] Quad value() const {
    Digits digits = digits_;
    const bool negative = carry(digits) < 0;
    if (negative) {
      std::ranges::transform(digits_, digits.begin(), std::negate());
      carry(digits);
    }
    int at = kDigits;
    while (at > 0 && digits[at - 1] == 0) --at;
    if (at == 0) return 0;

    // The leading 113 bits, and in the last of them whether any follow.
    const auto digit = [&](int i) { return i < 0 ? 0 : static_cast<uint64_t>(digits[i]); };
    const int gap = std::countl_zero(static_cast<uint32_t>(digit(at - 1)));
    Wide leading = 0;
    for (int i = at - 1; i >= at - 4; --i) leading = leading << 32 | digit(i);
    const uint64_t fifth = digit(at - 5) << gap;
    leading = leading << gap | fifth >> 32;
    bool more = (fifth & 0xffffffffU) != 0 || (leading & 0x7fffU) != 0;
    for (int i = 0; i < at - 5; ++i) more |= digits[i] != 0;
    leading = leading >> 15 | (more ? 1 : 0);
    const int exponent = kLowestExponent + 32 * (at - 4) - gap + 15;
    return static_cast<Quad>(leading) * static_cast<Quad>(std::ldexp(negative ? -1.0L : 1.0L, exponent));
  }

 private:
  __extension__ using Wide = unsigned __int128;
  static constexpr int kLowestExponent = -2272, kDigits = 140;
  using Digits = std::array<int64_t, kDigits>;

  static int64_t carry(Digits& digits) {
    int64_t rest = 0;
    for (int64_t& digit : digits) {
      rest += digit;
      digit = rest & 0xffffffff;
      rest >>= 32;
    }
    return rest;
  }

  Digits digits_{};
};

double weight_of(const std::vector<double>& weights, int64_t row) { return weights.empty() ? 1 : weights[row]; }

template <class Term>
double sum_in_eights(int64_t cols, const Term& term) {
  std::array<double, 8> p{};
  for (int64_t j = 0; j < cols; ++j) p[j % 8] += term(j);
  return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
}

template <class Term>
double ordered_sum(int64_t cols, const Term& term) {
  if (cols > 16) return sum_in_eights(cols, term);
  double sum = 0;
  for (int64_t j = 0; j < cols; ++j) sum += term(j);
  return sum;
}

double distance(const double* x, const double* c, int64_t cols, Metric metric) {
  if (metric == Metric::l2) return ordered_sum(cols, [&](int64_t j) { return (x[j] - c[j]) * (x[j] - c[j]); });
  const auto dot = [&](const double* a, const double* b) {
    return ordered_sum(cols, [&](int64_t j) { return a[j] * b[j]; });
  };
  if (metric == Metric::dot) return dot(x, c);
  const double xc = dot(x, c), xx = dot(x, x), cc = dot(c, c);
  return xc == xx && xc == cc ? 0 : std::max(1 - xc / (std::sqrt(xx) * std::sqrt(cc)), 0.0);
}

/// Returns false for a row without a direction. A length is summed in eights at any width.
bool normalize(double* row, int64_t cols) {
  const double length = std::sqrt(sum_in_eights(cols, [&](int64_t j) { return row[j] * row[j]; }));
  for (int64_t j = 0; j < cols; ++j) row[j] /= length;
  return length > 0;
}

Table as_points(Table table, Metric metric) {
  for (int64_t i = 0; metric == Metric::cosine && i < table.rows; ++i) normalize(&table(i, 0), table.cols);
  return table;
}

/// Moves each center to its cluster's mean, and returns the labels of the clusters that have none.
std::vector<int64_t> move_to_means(const Sums& sums, Metric metric, Table& centers) {
  std::vector<int64_t> empty;
  std::vector<double> mean(centers.cols);
  for (int64_t label = 0; label < centers.rows; ++label) {
    const Quad weight = sums.weights[label];
    for (int64_t j = 0; weight > 0 && j < centers.cols; ++j) {
      mean[j] = static_cast<double>(sums.sums[label * centers.cols + j] / weight);
    }
    if (weight > 0 && (metric == Metric::l2 || normalize(mean.data(), centers.cols))) {
      std::ranges::copy(mean, &centers(label, 0));
    } else {
      empty.push_back(label);
    }
  }
  return empty;
}

/// Up to `count` distinct rows with weight that lie off their centers, the farthest first.
std::vector<int64_t> farthest(const Table& points, const std::vector<double>& distances,
                              const std::vector<double>& weights, Metric metric, size_t count) {
  const double on_center = metric == Metric::cosine ? static_cast<double>(points.cols + 8) * 0x1p-52 : 0;
  std::vector<int64_t> order(points.rows), rows;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return distances[a] > distances[b]; });
  for (const int64_t row : order) {
    if (rows.size() == count || distances[row] <= on_center) break;
    const auto same = [&](int64_t other) {
      return std::equal(&points(row, 0), &points(row, 0) + points.cols, &points(other, 0));
    };
    if (weight_of(weights, row) > 0 && std::ranges::none_of(rows, same)) rows.push_back(row);
  }
  return rows;
}

/// The mean over the columns of their variance.
double mean_variance(const Table& data) {
  const std::vector<int32_t> labels(data.rows);
  Table mean{1, data.cols, std::vector<double>(data.cols)};
  move_to_means(aggregate(data, labels, 1, {}), Metric::l2, mean);
  return assign(data, mean).inertia / static_cast<double>(data.rows * data.cols);
}

}  // namespace

AssignResult assign(const Table& data, const Table& centers, const std::vector<double>& weights, Metric metric) {
  AssignResult result;
  BigSum inertia;
  for (int64_t i = 0; i < data.rows; ++i) {
    int32_t best = 0;
    double least = INFINITY;
    for (int32_t label = 0; label < centers.rows; ++label) {
      const double d = distance(&data(i, 0), &centers(label, 0), data.cols, metric);
      if (d < least) {
        least = d;
        best = label;
      }
    }
    result.labels.push_back(best);
    result.distances.push_back(least);
    inertia.add(weight_of(weights, i), result.distances.back());
  }
  result.inertia = static_cast<double>(inertia.value());
  return result;
}

Table pairwise(const Table& a, const Table& b, Metric metric) {
  Table out{a.rows, b.rows};
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < b.rows; ++j) out.values.push_back(distance(&a(i, 0), &b(j, 0), a.cols, metric));
  }
  return out;
}

WithinResult neighbors(const Table& base, const Table* queries, int64_t k, double radius, Metric metric,
                       const std::vector<uint8_t>& allowed) {
  WithinResult out{{0}, {}, {}, {}, {}};
  const Table& asking = queries != nullptr ? *queries : base;
  const double sign = metric == Metric::dot ? -1 : 1;
  for (int64_t i = 0; i < asking.rows; ++i) {
    std::vector<std::pair<double, int64_t>> all;
    for (int64_t j = 0; j < base.rows; ++j) {
      if ((queries == nullptr && i == j) || (!allowed.empty() && allowed[j] == 0)) continue;
      const double key = sign * distance(&base(j, 0), &asking(i, 0), base.cols, metric);
      if (key <= sign * radius) all.emplace_back(key, j);
    }
    const int64_t count = std::min(k, std::ssize(all));
    std::partial_sort(all.begin(), all.begin() + count, all.end());
    for (int64_t j = 0; j < count; ++j) {
      out.indices.push_back(all[j].second);
      out.distances.push_back(sign * all[j].first);
    }
    out.offsets.push_back(std::ssize(out.indices));
  }
  return out;
}

NearestResult nearest(const Table& base, const Table& queries, int64_t k, Metric metric) {
  const WithinResult all = neighbors(base, &queries, k, metric == Metric::dot ? -HUGE_VAL : HUGE_VAL, metric);
  return {{queries.rows, k, all.indices}, {queries.rows, k, all.distances}, {}, {}};
}

Sums aggregate(const Table& data, const std::vector<int32_t>& labels, int64_t k, const std::vector<double>& weights) {
  std::vector<std::vector<int64_t>> members(k);
  for (int64_t i = 0; i < data.rows; ++i) members[labels[i]].push_back(i);
  Sums result;
  for (const std::vector<int64_t>& rows : members) {
    const auto weighted_sum = [&](const auto& value) {
      BigSum sum;
      for (const int64_t row : rows) sum.add(weight_of(weights, row), value(row));
      return sum.value();
    };
    for (int64_t j = 0; j < data.cols; ++j) result.sums.push_back(weighted_sum([&](int64_t i) { return data(i, j); }));
    result.weights.push_back(weighted_sum([](int64_t) { return 1.0; }));
    result.counts.push_back(std::ssize(rows));
  }
  return result;
}

KMeansResult lloyd(const Table& data, const Table& start, const std::vector<double>& weights,
                   const KMeansOptions& options) {
  const Table points = as_points(data, options.metric);
  const double least_movement = options.tol > 0 ? options.tol * mean_variance(points) : -1;
  KMeansResult fit;
  fit.centers = as_points(start, options.metric);
  for (double movement = 0;; ++fit.iterations) {
    const AssignResult nearest = assign(data, fit.centers, weights, options.metric);
    const Sums sums = aggregate(points, nearest.labels, start.rows, weights);
    const Quad weight = std::accumulate(sums.weights.begin(), sums.weights.end(), Quad{0});
    const double score = static_cast<double>(nearest.inertia / weight);
    bool settled = score == 0 || nearest.labels == fit.labels;
    if (fit.iterations > 0) {
      const double before = fit.scores.back();
      settled |= options.min_improvement > 0 && before - score <= options.min_improvement * before;
      settled |= movement <= least_movement;
    }
    fit.labels = nearest.labels;
    fit.counts = sums.counts;
    fit.inertia = nearest.inertia;
    fit.scores.push_back(score);

    Table next = fit.centers;
    const std::vector<int64_t> empty = move_to_means(sums, options.metric, next);
    const std::vector<int64_t> spare = farthest(points, nearest.distances, weights, options.metric, empty.size());
    fit.converged = empty.empty() ? settled : spare.empty();
    if (fit.converged || fit.iterations == options.max_iter) return fit;
    for (size_t i = 0; i < spare.size(); ++i) std::copy_n(&points(spare[i], 0), data.cols, &next(empty[i], 0));
    movement = distance(next.values.data(), fit.centers.values.data(), std::ssize(next.values), Metric::l2);
    fit.centers = next;
  }
}

std::vector<double> scan(const std::vector<double>& values) {
  std::vector<double> sums(values.size());
  double before_block = 0, before_segment = 0, in_segment = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    in_segment += values[i];
    sums[i] = before_block + (before_segment + in_segment);
    if (i % 32 == 31) {
      before_segment += in_segment;
      in_segment = 0;
    }
    if (i % 1024 == 1023) {
      before_block += before_segment;
      before_segment = 0;
    }
  }
  return sums;
}

long double true_distance(const Table& a, int64_t a_row, const Table& b, int64_t b_row) {
  long double sum = 0;
  for (int64_t j = 0; j < a.cols; ++j) {
    const long double difference = static_cast<long double>(a(a_row, j)) - b(b_row, j);
    sum += difference * difference;
  }
  return std::sqrt(sum);
}

}  // namespace nearkit::test::oracle
