#pragma once

#include <bit>
#include <cstring>
#include <span>

#include "data/random.h"

namespace nearkit::detail {

/// Equal for rows that compare equal, so the two zeros hash alike.
inline uint64_t hash_row(std::span<const double> row) {
  uint64_t hash = 0;
  for (const double value : row) hash = std::rotl(hash, 7) + mix_bits(std::bit_cast<uint64_t>(value + 0.0));
  return hash;
}

/// Each word is mixed with its place, and by itself, so that the words need not wait for each other. Files hold
/// these hashes, so they never change.
inline uint64_t hash_bytes(const void* bytes, size_t size) {
  uint64_t hash = size, place = 0;
  const auto add = [&](size_t at, size_t count) {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char*>(bytes) + at, count);
    hash += mix_bits(word + (place += 0x9e3779b97f4a7c15U));
  };
  for (size_t at = 0; at + 8 <= size; at += 8) add(at, 8);
  if (size % 8 != 0) add(size - size % 8, size % 8);
  return mix_bits(hash);
}

inline uint64_t hash_words(std::initializer_list<uint64_t> words) {
  return hash_bytes(words.begin(), 8 * words.size());
}

}  // namespace nearkit::detail
