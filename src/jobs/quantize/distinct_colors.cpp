#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>

#include "jobs/quantize/job.h"
#include "runtime/storage.h"

namespace nearkit::detail {
namespace {

constexpr int kBlockPixels = 4096;

/// Each byte with its bits `Step` apart.
template <int Step>
constexpr std::array<uint32_t, 256> kSpread = [] {
  std::array<uint32_t, 256> spread{};
  for (uint32_t value = 0; value < 256; ++value) {
    for (int bit = 0; bit < 8; ++bit) spread[value] |= (value >> bit & 1) << (Step * bit);
  }
  return spread;
}();

uint32_t opaque_key(Color color) {
  return kSpread<3>[channel_of(color, 0)] | kSpread<3>[channel_of(color, 1)] << 1 |
         kSpread<3>[channel_of(color, 2)] << 2;
}

/// The channels' bits in each half of a key.
constexpr std::array<Color, 4096> kHalfKeyColors = [] {
  std::array<Color, 4096> colors{};
  for (uint32_t key = 0; key < colors.size(); ++key) {
    for (int bit = 0; bit < 12; ++bit) colors[key] |= (key >> bit & 1) << (bit % 3 * 8 + bit / 3);
  }
  return colors;
}();

/// The driver is built for processors without an instruction for this, where std::popcount is a call.
uint32_t count_bits(uint32_t x) {
  x -= x >> 1 & 0x55555555U;
  x = (x & 0x33333333U) + (x >> 2 & 0x33333333U);
  return ((x + (x >> 4)) & 0x0f0f0f0fU) * 0x01010101U >> 24;
}

/// A bit for each opaque colour. A colour's place in the list is the number of bits before its own.
class OpaqueSet {
  struct Word {
    uint32_t bits, first_place;
  };

 public:
  static constexpr int64_t kWords = (1 << 24) / 32, kBytes = kWords * sizeof(Word);

  /// Safe from several threads. Most colours are there already, and then nothing is written.
  void add(uint32_t key) {
    const std::atomic_ref bits(words_[key / 32].bits);
    const uint32_t bit = 1U << key % 32;
    if ((bits.load(std::memory_order_relaxed) & bit) == 0) bits.fetch_or(bit, std::memory_order_relaxed);
  }

  void append_to(QuantizeJob& job, std::vector<Color>& colors) {
    auto size = static_cast<uint32_t>(colors.size());
    std::vector<uint32_t> used;
    for (uint32_t index = 0; index < kWords; ++index) {
      if (words_[index].bits == 0) continue;
      words_[index].first_place = std::exchange(size, size + count_bits(words_[index].bits));
      used.push_back(uint32_t{index});
    }
    job.require_memory(static_cast<int64_t>(size * (sizeof(Color) + sizeof(uint32_t))));
    colors.resize(size);
    job.for_blocks(std::ssize(used), kBlockPixels, [&](const Block& block, int) {
      for (const uint32_t index : std::span(used).subspan(block.begin, block.size)) {
        for (auto [bits, place] = words_[index]; bits != 0; bits &= bits - 1) {
          const uint32_t key = index * 32 + std::countr_zero(bits);
          colors[place++] = kOpaqueBlack | kHalfKeyColors[key % 4096] | kHalfKeyColors[key / 4096] << 4;
        }
      }
    });
  }

  [[nodiscard]] int32_t place(uint32_t key) const {
    const Word word = words_[key / 32];
    return static_cast<int32_t>(word.first_place + count_bits(word.bits & ((1U << key % 32) - 1)));
  }

 private:
  Storage<Word> words_{kWords, Word{}};
};

/// The other colours are too many for bits, so they are hashed, and numbered as they come.
class OtherSet {
 public:
  explicit OtherSet(QuantizeJob& job) : job_(job) {}

  int32_t add(Color color) {
    if (2 * colors_.size() >= slots_.size()) grow();
    int32_t& slot = find(color);
    if (slot < 0) {
      slot = static_cast<int32_t>(colors_.size());
      colors_.push_back(color);
    }
    return slot;
  }

  /// Lists the colours by rising key, and returns the place of each number.
  std::vector<int32_t> sort_into(std::vector<Color>& sorted) const {
    std::vector<uint64_t> order(colors_.size());
    for (size_t i = 0; i < order.size(); ++i) order[i] = uint64_t{color_key(colors_[i])} << 32 | i;
    std::sort(order.begin(), order.end());
    std::vector<int32_t> places(order.size());
    for (const uint64_t item : order) {
      places[static_cast<uint32_t>(item)] = static_cast<int32_t>(sorted.size());
      sorted.push_back(colors_[static_cast<uint32_t>(item)]);
    }
    return places;
  }

 private:
  int32_t& find(Color color) {
    size_t at = color * 0x9e3779b97f4a7c15U >> 32;
    for (;; ++at) {
      int32_t& slot = slots_[at & (slots_.size() - 1)];
      if (slot < 0 || colors_[slot] == color) return slot;
    }
  }

  void grow() {
    const size_t size = std::max<size_t>(2 * slots_.size(), 1024);
    job_.require_memory(kBytes<int32_t, Color, int32_t> * static_cast<int64_t>(size - slots_.size()));
    slots_.assign(size, -1);
    for (size_t i = 0; i < colors_.size(); ++i) find(colors_[i]) = static_cast<int32_t>(i);
  }

  QuantizeJob& job_;
  std::vector<int32_t> slots_;
  std::vector<Color> colors_;
};

void read_line(const uint8_t* in, int64_t channels, std::span<Color> out) {
  const auto visible = [](Color color) { return color < 1U << 24 ? kClear : color; };
  const auto four_bytes = [in](size_t at) {
    Color color = 0;
    std::memcpy(&color, in + at, sizeof color);
    return color;
  };
  const size_t count = out.size();
  if (channels == 4) {
    for (size_t i = 0; i < count; ++i) out[i] = visible(four_bytes(4 * i));
  } else if (channels == 3) {
    for (size_t i = 0; i + 1 < count; ++i) out[i] = four_bytes(3 * i) | kOpaqueBlack;
    const uint8_t* last = in + 3 * (count - 1);
    out.back() = last[0] | last[1] << 8 | last[2] << 16 | kOpaqueBlack;
  } else if (channels == 2) {
    for (size_t i = 0; i < count; ++i) out[i] = visible(in[2 * i] * 0x010101U | Color{in[2 * i + 1]} << 24);
  } else {
    for (size_t i = 0; i < count; ++i) out[i] = in[i] * 0x010101U | kOpaqueBlack;
  }
}

/// Turns keys, and the complements of the other colours' numbers, into places, and counts them.
void place_and_count(QuantizeJob& job, const OpaqueSet& opaque, const std::vector<int32_t>& other_places,
                     std::span<int32_t> positions, DistinctColors& distinct) {
  // Each share of the pixels has counters of its own, so more shares pay only with many pixels to a colour.
  const int64_t pixels = std::ssize(positions), size = distinct.size(), share_bytes = size * kBytes<uint32_t>;
  int64_t shares = std::clamp<int64_t>(pixels / (size + 8 * kBlockPixels), 1, std::min(job.workers(), 8));
  if (!job.optional_memory((shares - 1) * share_bytes)) shares = 1;
  std::vector<std::vector<uint32_t>> counts(shares);
  job.parallel(shares, [&](int64_t share, int worker) {
    counts[share].resize(size);
    uint32_t* const count = counts[share].data();
    for (int64_t at = pixels * share / shares, end = pixels * (share + 1) / shares; at < end; at += kBlockPixels) {
      if (worker == 0) job.poll();
      const std::span<int32_t> block = positions.subspan(at, std::min<int64_t>(kBlockPixels, end - at));
      for (int32_t& position : block) position = position >= 0 ? opaque.place(position) : other_places[~position];
      for (const int32_t position : block) ++count[position];
    }
  });
  distinct.weights = std::move(counts[0]);
  for (int64_t share = 1; share < shares; ++share) {
    std::ranges::transform(distinct.weights, counts[share], distinct.weights.begin(), std::plus{});
  }
  job.release_memory((shares - 1) * share_bytes);
}

}  // namespace

void read_colors(const ImageView& image, int64_t begin, std::span<Color> out) {
  const int64_t stride = image.line_stride_bytes != 0 ? image.line_stride_bytes : image.width * image.channels;
  for (int64_t y = begin / image.width, x = begin % image.width; !out.empty(); ++y, x = 0) {
    const int64_t count = std::min(image.width - x, std::ssize(out));
    read_line(image.pixels + y * stride + x * image.channels, image.channels, out.first(count));
    out = out.subspan(count);
  }
}

uint32_t color_key(Color color) {
  if (is_opaque(color)) return opaque_key(color);
  uint32_t key = 0;
  for (int c = 0; c < 4; ++c) key |= kSpread<4>[channel_of(color, c)] << c;
  return key;
}

DistinctColors find_distinct_colors(QuantizeJob& job, const ImageView& image, std::span<int32_t> positions) {
  job.require_memory(OpaqueSet::kBytes);
  OpaqueSet opaque;
  const int64_t pixels = std::ssize(positions);
  std::vector<uint8_t> has_others(ceil_div(pixels, kBlockPixels));
  job.for_blocks(pixels, kBlockPixels, [&](const Block& block, int) {
    // The colours of a block take the place of its positions, until the keys do.
    const std::span colors(reinterpret_cast<Color*>(&positions[block.begin]), block.size);
    read_colors(image, block.begin, colors);
    bool others = false;
    for (Color& color : colors) {
      if (is_opaque(color)) {
        color = opaque_key(color);
        opaque.add(color);
      } else {
        color = ~0U;
        others = true;
      }
    }
    has_others[block.index] = others ? 1 : 0;
  });

  OtherSet others(job);
  std::vector<Color> colors(kBlockPixels);
  for (int64_t index = 0; index < std::ssize(has_others); ++index) {
    if (has_others[index] == 0) continue;
    job.poll();
    const Block block = block_at(index, pixels, kBlockPixels);
    read_colors(image, block.begin, std::span(colors).first(block.size));
    for (int i = 0; i < block.size; ++i) {
      if (!is_opaque(colors[i])) positions[block.begin + i] = ~others.add(colors[i]);
    }
  }

  DistinctColors distinct;
  const std::vector<int32_t> other_places = others.sort_into(distinct.colors);
  distinct.first_opaque = distinct.size();
  distinct.first_translucent = distinct.size() > 0 && distinct.colors[0] == kClear ? 1 : 0;
  opaque.append_to(job, distinct.colors);
  place_and_count(job, opaque, other_places, positions, distinct);
  return distinct;
}

}  // namespace nearkit::detail
