#include "kl_oracle.h"

#include <algorithm>
#include <cmath>

namespace nearkit::test {
namespace {

std::vector<double> row_of(const Table& table, int64_t row) {
  return {table.values.begin() + row * table.cols, table.values.begin() + (row + 1) * table.cols};
}

std::vector<double> log_softmax(std::vector<double> row) {
  const double top = std::ranges::max(row);
  long double mass = 0;
  for (const double value : row) mass += std::exp(value - top);
  const auto level = static_cast<double>(std::log(mass));
  for (double& value : row) value = value - top - level;
  return row;
}

/// The divergence, and the sum of its terms' magnitudes.
std::array<double, 2> divergence(std::vector<double> x, std::vector<double> y, const KLOptions& options) {
  if (options.logits) x = log_softmax(x), y = log_softmax(y);
  long double sum = 0, magnitude = 0;
  const auto add = [&](double p, double q, double weight) {
    if (p == -HUGE_VAL) return;
    const double difference = std::clamp(p - q, -options.clip, options.clip);
    const long double probability = std::abs(p) < 700 ? std::exp(p) : std::exp(static_cast<long double>(p));
    const long double term = difference == HUGE_VAL ? HUGE_VAL : weight * probability * difference;
    sum += term;
    magnitude += std::abs(term);
  };
  for (size_t i = 0; i < x.size(); ++i) {
    if (options.symmetric || options.direction == KLDirection::forward) add(x[i], y[i], options.symmetric ? 0.5 : 1);
    if (options.symmetric || options.direction == KLDirection::reverse) add(y[i], x[i], options.symmetric ? 0.5 : 1);
  }
  return {static_cast<double>(sum), static_cast<double>(magnitude)};
}

/// The range of x - y over the columns where either is finite, or 1 if that is more than 1 or than the clip.
double spread(const std::vector<double>& x, const std::vector<double>& y, double clip) {
  double least = HUGE_VAL, most = -HUGE_VAL;
  for (size_t i = 0; i < x.size(); ++i) {
    if (x[i] == -HUGE_VAL && y[i] == -HUGE_VAL) continue;
    least = std::min(least, x[i] - y[i]);
    most = std::max(most, x[i] - y[i]);
  }
  return most - least <= std::min(1.0, clip) ? most - least : 1;
}

}  // namespace

oracle::Divergences oracle::kl(const Table& logp, const Table& reference, const KLOptions& options) {
  Divergences found;
  for (int64_t row = 0; row < logp.rows; ++row) {
    const std::vector<double> x = row_of(logp, row), y = row_of(reference, row);
    const auto [value, magnitude] = divergence(x, y, options);
    found.rows.push_back(value);
    found.bounds.push_back(options.logits ? 1.2e-5 * (magnitude + spread(x, y, options.clip)) + 1e-11
                                          : 1e-6 * magnitude + 1e-30);
  }
  return found;
}

std::vector<double> oracle::kl_slopes(const Table& logp, const Table& reference, const KLOptions& options) {
  constexpr double kStep = 1e-6;
  std::vector<double> slopes;
  for (int64_t row = 0; row < logp.rows; ++row) {
    const std::vector<double> x = row_of(logp, row), y = row_of(reference, row);
    for (size_t col = 0; col < x.size(); ++col) {
      std::vector<double> above = x, below = x;
      above[col] += kStep;
      below[col] -= kStep;
      slopes.push_back((divergence(above, y, options)[0] - divergence(below, y, options)[0]) / (2 * kStep));
    }
  }
  return slopes;
}

std::array<Table, 2> make_kl_pair(Dice& dice, KlPattern pattern, int64_t rows, int64_t cols) {
  using enum KlPattern;
  std::array<Table, 2> pair{Table{rows, cols}, Table{rows, cols}};
  for (int64_t row = 0; row < rows; ++row) {
    const double width = dice.one_of({0.5, 3.0, 12.0}), change = dice.one_of({1e-2, 1e-4, 1e-6}), level = dice.noise();
    std::vector<double> x(cols), y(cols);
    for (int64_t col = 0; col < cols; ++col) {
      x[col] = width * dice.noise();
      y[col] = pattern == close ? x[col] + change * dice.noise() : width * dice.noise();
      const int64_t lot = col == 0 ? -1 : dice.between(0, 3);
      if ((pattern == absent || pattern == one_sided) && lot == 0) x[col] = y[col] = -HUGE_VAL;
      if (pattern == one_sided && lot == 1) (row % 2 == 0 ? x : y)[col] = -HUGE_VAL;
      if (pattern == padded && col > cols / 3) x[col] = y[col] = -1e9;
    }
    x = log_softmax(x), y = log_softmax(y);
    for (int64_t col = 0; col < cols; ++col) {
      if (pattern == faint) x[col] = -125 + 55 * level + dice.noise(), y[col] = -std::exp2(96 + 31.9 * dice.noise());
      if (pattern == positive) x[col] += 50 + 50 * level, y[col] += 50 + 50 * level;
      if (pattern == constant) x[col] = -40 + 40 * level, y[col] = x[col] - width - change;
    }
    pair[0].values.insert(pair[0].values.end(), x.begin(), x.end());
    pair[1].values.insert(pair[1].values.end(), y.begin(), y.end());
  }
  return pair;
}

}  // namespace nearkit::test
