#include <cpuid.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "runtime/host/cpu_features.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

enum Leaf { leaf_1, leaf_7, leaf_7_1, extended_1 };
enum Register { eax, ebx, ecx, edx };

// The bits of XCR0 that must be set for an instruction's registers to survive a context switch.
constexpr uint32_t kNoState = 0, kAvxState = 0x06, kAvx512State = 0xe6;

struct Feature {
  std::string_view name;
  Leaf leaf;
  Register reg;
  int bit;
  uint32_t state;
};

/// With those that only a user's own row of targets.cmake may need.
constexpr std::array kFeatures = std::to_array<Feature>({
    {"fma", leaf_1, ecx, 12, kAvxState},
    {"sse4.2", leaf_1, ecx, 20, kNoState},
    {"movbe", leaf_1, ecx, 22, kNoState},
    {"popcnt", leaf_1, ecx, 23, kNoState},
    {"avx", leaf_1, ecx, 28, kAvxState},
    {"f16c", leaf_1, ecx, 29, kAvxState},
    {"bmi", leaf_7, ebx, 3, kNoState},
    {"avx2", leaf_7, ebx, 5, kAvxState},
    {"bmi2", leaf_7, ebx, 8, kNoState},
    {"avx512f", leaf_7, ebx, 16, kAvx512State},
    {"avx512dq", leaf_7, ebx, 17, kAvx512State},
    {"avx512ifma", leaf_7, ebx, 21, kAvx512State},
    {"avx512cd", leaf_7, ebx, 28, kAvx512State},
    {"avx512bw", leaf_7, ebx, 30, kAvx512State},
    {"avx512vl", leaf_7, ebx, 31, kAvx512State},
    {"avx512vbmi", leaf_7, ecx, 1, kAvx512State},
    {"avx512vbmi2", leaf_7, ecx, 6, kAvx512State},
    {"gfni", leaf_7, ecx, 8, kNoState},
    {"avx512vnni", leaf_7, ecx, 11, kAvx512State},
    {"avx512bitalg", leaf_7, ecx, 12, kAvx512State},
    {"avx512vpopcntdq", leaf_7, ecx, 14, kAvx512State},
    {"avx512fp16", leaf_7, edx, 23, kAvx512State},
    {"avxvnni", leaf_7_1, eax, 4, kAvxState},
    {"avx512bf16", leaf_7_1, eax, 5, kAvx512State},
    {"lzcnt", extended_1, ecx, 5, kNoState},
    {"sse4a", extended_1, ecx, 6, kNoState},
});

/// Zeros for a leaf that the processor does not have.
std::array<uint32_t, 4> cpuid(uint32_t leaf, uint32_t subleaf = 0) {
  std::array<uint32_t, 4> r{};
  __get_cpuid_count(leaf, subleaf, &r[eax], &r[ebx], &r[ecx], &r[edx]);
  return r;
}

/// Asks for each leaf once, since in a virtual machine the instruction takes tens of microseconds.
bool cpuid_bit(Leaf leaf, Register reg, int bit) {
  static const std::array leaves{cpuid(1), cpuid(7), cpuid(7, 1), cpuid(0x80000001)};
  return (leaves[leaf][reg] >> bit & 1) != 0;
}

uint32_t saved_state() {
  constexpr int kOsXsave = 27;
  if (!cpuid_bit(leaf_1, ecx, kOsXsave)) return 0;
  uint32_t low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

}  // namespace

bool cpu_has(std::string_view feature) {
  const auto* found = std::ranges::find(kFeatures, feature, &Feature::name);
  return found != kFeatures.end() && cpuid_bit(found->leaf, found->reg, found->bit) &&
         (saved_state() & found->state) == found->state;
}

std::string cpu_model() {
  const std::array letters = cpuid(0);
  std::string vendor(12, ' ');
  std::memcpy(vendor.data(), std::array{letters[ebx], letters[edx], letters[ecx]}.data(), vendor.size());
  std::erase(vendor, ' ');
  const uint32_t id = cpuid(1)[eax];
  return text(vendor, " family ", (id >> 8 & 0xf) + (id >> 20 & 0xff), " model ", (id >> 4 & 0xf) | (id >> 12 & 0xf0));
}

}  // namespace nearkit::detail
