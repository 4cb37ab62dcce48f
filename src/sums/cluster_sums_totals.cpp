// The finished sums: taking them from elsewhere, joining those of the ranks, and reading them as float64.
#include "sums/cluster_sums.h"

namespace nearkit::detail {
namespace {

/// The words of sums that the ranks exchange at a time.
constexpr int64_t kExchangedWords = 32768;

}  // namespace

void ClusterSums::apply(const Change& change) {
  std::transform(change.sums.begin(), change.sums.end(), total_.sums.data(), total_.sums.data(), std::plus());
  std::transform(change.joined.begin(), change.joined.end(), total_.counts.data(), total_.counts.data(), std::plus());
  std::fill_n(total_.touched.data(), k_, 1);
}

void ClusterSums::set(int64_t label, const Cluster& cluster) {
  const int64_t cols = in_.rows.cols(), limbs = limbs_.count(), weight_limbs = weight_limbs_.count();
  for (int64_t limb = 0; limb < limbs; ++limb) {
    std::copy_n(cluster.sums + limb * cluster.stride, cols, &total_.sums[(label * limbs + limb) * cols]);
  }
  for (int64_t limb = 0; limb < weight_limbs; ++limb) {
    total_.weights[label * weight_limbs + limb] = cluster.weight[limb * cluster.stride];
  }
  total_.counts[label] = cluster.count;
  total_.touched[label] = cluster.touched ? 1 : 0;
}

void ClusterSums::combine(const ClusterSums& own, const SumOverRanks& sum) {
  std::vector<int64_t> words(own.total_.touched.data(), own.total_.touched.data() + k_), labels;
  sum(words);
  for (int64_t label = 0; label < k_; ++label) {
    total_.touched[label] = words[label] != 0 ? 1 : 0;
    if (words[label] != 0) labels.push_back(label);
  }
  const int64_t width = limbs_.count() * in_.rows.cols(), limbs = weight_limbs_.count();
  const auto parts_of = [&](const Accumulators& all, int64_t label) {
    return std::array{std::span(&all.sums[label * width], width), std::span(&all.weights[label * limbs], limbs),
                      std::span(&all.counts[label], 1)};
  };
  const auto step = static_cast<size_t>(ceil_div(kExchangedWords, width + limbs + 1));
  for (size_t first = 0; first < labels.size(); first += step) {
    const auto batch = std::span(labels).subspan(first, std::min(step, labels.size() - first));
    words.clear();
    for (const int64_t label : batch) {
      for (const auto part : parts_of(own.total_, label)) words.insert(words.end(), part.begin(), part.end());
    }
    sum(words);
    const int64_t* next = words.data();
    for (const int64_t label : batch) {
      for (const auto part : parts_of(total_, label))
        next = std::ranges::copy_n(next, std::ssize(part), part.begin()).in;
    }
  }
}

/// Takes what `quotients` gave for these labels' sums to the caller's units.
void ClusterSums::finish_sums(const Limbs& limbs, const Array& sums, Indices labels, const double* low,
                              double* high) const {
  const int exponent = limbs.shift + in_.weights.exponent();
  std::vector<int> exponents(limbs.count());
  for (size_t i = 0; i < exponents.size(); ++i) exponents[i] = std::ilogb(limbs.units[i]) + exponent;
  for (const int32_t label : labels) {
    const int64_t* first = static_cast<const int64_t*>(sums.data) + label * sums.dims[2].stride;
    for (int64_t col = 0; col < sums.cols(); ++col, ++high, ++low) {
      const double sum = exponent == 0 ? *high : std::ldexp(*high, exponent);
      const bool underflows = *high != 0 && std::abs(sum) <= std::numeric_limits<double>::min();
      *high = underflows || is_near_tie(*high, *low) ? rounded_sum(first + col, sums.dims[1].stride, exponents) : sum;
    }
  }
}

void ClusterSums::read(Read what, Indices labels, double* weights, double* values, Storage<double>& scratch) const {
  const int64_t count = std::ssize(labels), cols = in_.rows.cols();
  double* high = scratch.reserve(count * (3 + cols));
  double *low = high + count, *zero = low + count, *low_values = zero + count;
  std::fill_n(low, 2 * count, 0.0);
  if (in_.weights.given()) {
    quotients_({weights_of(total_), labels, weight_limbs_.units, unit_weights(count), std::span(zero, count),
                Array::matrix(weights, count, 1), Array::matrix(low, count, 1)});
  } else {
    for (int64_t i = 0; i < count; ++i) weights[i] = static_cast<double>(total_.counts[labels[i]]);
  }
  for (int64_t i = 0; i < count; ++i) high[i] = what == Read::means && weights[i] > 0 ? weights[i] : 1;
  quotients_({sums_of(total_), labels, limbs_.units, std::span(high, count),
              std::span(what == Read::means ? low : zero, count), Array::matrix(values, count, cols),
              Array::matrix(low_values, count, cols)});
  if (what == Read::sums) {
    finish_sums(limbs_, sums_of(total_), labels, low_values, values);
    if (in_.weights.given()) finish_sums(weight_limbs_, weights_of(total_), labels, low, weights);
  }
  if (what == Read::means && limbs_.shift != 0) {
    for (double& mean : std::span(values, count * cols)) mean = std::ldexp(mean, limbs_.shift);
  }
}

}  // namespace nearkit::detail
