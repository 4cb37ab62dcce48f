#include "data/lists.h"

#include <array>
#include <numeric>

namespace nearkit::detail {
namespace {

struct Constants {
  alignas(64) std::array<int32_t, kMaxBlockRows> rising{}, zeros{}, ones{};
  alignas(64) std::array<double, kMaxBlockRows> weights{};

  Constants() {
    std::iota(rising.begin(), rising.end(), 0);
    ones.fill(1);
    weights.fill(1);
  }
};

const Constants& constants() {
  static const Constants instance;
  return instance;
}

}  // namespace

Indices all_rows(int64_t count) { return Indices(constants().rising).first(count); }
Indices zeros(int64_t count) { return Indices(constants().zeros).first(count); }
Indices ones(int64_t count) { return Indices(constants().ones).first(count); }
std::span<const double> unit_weights(int64_t count) { return std::span(constants().weights).first(count); }

}  // namespace nearkit::detail
