#pragma once

#include <bit>
#include <span>

#include "data/random.h"

namespace nearkit::detail {

/// Equal for rows that compare equal, so the two zeros hash alike.
inline uint64_t hash_row(std::span<const double> row) {
  uint64_t hash = 0;
  for (const double value : row) hash = std::rotl(hash, 7) + mix_bits(std::bit_cast<uint64_t>(value + 0.0));
  return hash;
}

}  // namespace nearkit::detail
