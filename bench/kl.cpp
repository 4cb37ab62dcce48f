// kl_divergence against the machine's read bandwidth. The bytes are those of both inputs, and of the gradient if any.
#include "nearkit/kl.h"

#include <bit>
#include <cmath>
#include <memory>
#include <random>

#include "check/setup.h"
#include "measure.h"
#include "runtime/text.h"

namespace nearkit::bench {
namespace {

using detail::Storage;

struct Workload {
  std::string_view name;
  int64_t rows = 1024, cols = 32000;
  KLOptions options{};
  bool gradient = false;
  int absent = 0;  // The percentage of columns that are -infinity in both inputs.
};

/// Stores a negative value, and returns what was stored.
template <class T>
double store(T& element, float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if constexpr (std::is_same_v<T, BFloat16>) {
    element.bits = bits >> 16;
    return std::bit_cast<float>(bits & ~0xffffU);
  } else if constexpr (std::is_same_v<T, Float16>) {
    element.bits = 0x8000 | (((bits & 0x7fffffff) >> 13) - (112 << 10));
    return std::bit_cast<float>(bits & ~0x1fffU);
  } else {
    return element = value;
  }
}

/// The mean that float64 gives, gathered a value at a time.
struct Expected {
  const Workload& work;
  double mean = 0, magnitude = 0, mass = 0;
  double forward = 0, reverse = 0, p_mass = 0, q_mass = 0;

  void add(double x, double y) {
    if (x == -HUGE_VAL) return;
    const double p = std::exp(x), q = std::exp(y);
    forward += p * (x - y), reverse += q * (y - x), p_mass += p, q_mass += q;
    magnitude += (p + q) * std::abs(x - y) / static_cast<double>(work.rows);
  }

  void end_row() {
    if (work.options.logits) forward = forward / p_mass - std::log(p_mass / q_mass);
    mean += (work.options.symmetric ? (forward + reverse) / 2 : forward) / static_cast<double>(work.rows);
    mass += p_mass / static_cast<double>(work.rows);
    forward = reverse = p_mass = q_mass = 0;
  }
};

template <class T>
Job kl_job(const Workload& work) {
  const int64_t count = work.rows * work.cols;
  const auto x = std::make_shared<Storage<T>>(count), y = std::make_shared<Storage<T>>(count);
  const auto gradient = std::make_shared<Storage<float>>(work.gradient ? count : 0);
  std::minstd_rand random(1);
  const float level = -std::log(static_cast<float>(work.cols));
  const auto draw = [&] { return level * (0.75F + static_cast<float>(random()) * 0x1p-32F); };
  Expected expected{work};
  for (int64_t row = 0, i = 0; row < work.rows; ++row) {
    for (int64_t col = 0; col < work.cols; ++col, ++i) {
      const bool absent = static_cast<int>(random() % 100) < work.absent;
      const double first = store((*x)[i], absent ? -INFINITY : draw());
      expected.add(first, store((*y)[i], absent ? -INFINITY : draw()));
    }
    expected.end_row();
  }

  KLOptions options = work.options;
  options.gradient = std::span(gradient->data(), work.gradient ? count : 0);
  const auto result = std::make_shared<KLResult>();
  const auto check = [=, mean = expected.mean, error = 1e-6 * expected.magnitude, mass = expected.mass] {
    check::Tally tally;
    tally.within(result->value, mean - error, mean + error, "value");
    // The gradient adds up to the value plus the mean mass of a row, or to 0 for logits.
    if (work.gradient) {
      double sum = options.logits ? 0 : -mean - mass;
      for (int64_t i = 0; i < count; ++i) sum += (*gradient)[i];
      tally.within(sum, -error, error, "gradient");
    }
    return tally;
  };
  const std::vector shape{work.rows, work.cols};
  return {[=] { *result = kl_divergence({x->data(), shape}, {y->data(), shape}, options); },
          check,
          {check::Unit::bytes, count * (2 * int64_t{sizeof(T)} + (work.gradient ? int64_t{sizeof(float)} : 0))},
          memory_limit(default_target())};
}

template <class T>
void add(std::string_view type, const Workload& work) {
  add_benchmark(detail::text("call/kl_divergence/", work.name, "/", type, "/", work.rows, "x", work.cols),
                [=] { return kl_job<T>(work); });
}

[[maybe_unused]] const bool added = [] {
  for (const Workload& work :
       std::vector<Workload>{{"plain"},
                             {"plain", 1, 32'768'000},
                             {"plain", 256, 128'256},
                             {"plain", 327'680, 100},
                             {"plain", 2'000'000, 16},
                             {"plain", 10'000'000, 3},
                             {.name = "half_absent", .absent = 50},
                             {.name = "all_absent", .absent = 100},
                             {.name = "clip", .options = {.clip = 100}},
                             {.name = "symmetric", .options = {.symmetric = true}},
                             {.name = "gradient", .gradient = true},
                             {.name = "logits", .options = {.logits = true}},
                             {.name = "logits_absent", .options = {.logits = true}, .absent = 99},
                             {"logits", 10'000'000, 3, {.logits = true}},
                             {.name = "logits_gradient", .options = {.logits = true}, .gradient = true}}) {
    add<float>("float32", work);
  }
  add<Float16>("float16", {"plain"});
  add<Float16>("float16", {.name = "half_absent", .absent = 50});
  add<BFloat16>("bfloat16", {"plain"});
  add<BFloat16>("bfloat16", {.name = "logits", .options = {.logits = true}});
  add<double>("float64", {"plain"});
  return true;
}();

}  // namespace
}  // namespace nearkit::bench
