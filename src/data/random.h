// Random numbers whose bits depend on nothing but the seed.
#pragma once

#include <cstdint>

namespace nearkit::detail {

/// A bijection on 64 bits in which every input bit affects every output bit: the finaliser of SplitMix64.
constexpr uint64_t mix_bits(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

/// SplitMix64. Each stream of a seed starts somewhere else in the sequence.
class Random {
 public:
  Random(uint64_t seed, uint64_t stream) : state_(mix_bits(mix_bits(seed) + stream)) {}

  [[nodiscard]] uint64_t state() const { return state_; }
  void set_state(uint64_t state) { state_ = state; }

  static uint64_t state_after(uint64_t state, int64_t numbers) { return state + numbers * 0x9e3779b97f4a7c15U; }

  uint64_t next() { return mix_bits(state_ = state_after(state_, 1)); }

 private:
  uint64_t state_;
};

/// Maps a draw, read as a fraction of 2^64, to an integer from 0 to limit - 1.
constexpr int64_t scale_draw(uint64_t draw, int64_t limit) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<int64_t>(Wide{draw} * static_cast<uint64_t>(limit) >> 64);
}

}  // namespace nearkit::detail
