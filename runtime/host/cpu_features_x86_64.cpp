#include <cpuid.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <map>

#include "runtime/host/cpu_features.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

enum Register { eax, ebx, ecx, edx };

// The bits of XCR0 that must be set for an instruction's registers to survive a context switch.
constexpr uint32_t kNoState = 0, kAvxState = 0x06, kAvx512State = 0xe6;

struct Feature {
  std::string_view name;
  uint32_t leaf, subleaf;
  Register reg;
  int bit;
  uint32_t state;
};

constexpr std::array kFeatures = std::to_array<Feature>({
    {"fma", 1, 0, ecx, 12, kAvxState},
    {"sse4.2", 1, 0, ecx, 20, kNoState},
    {"movbe", 1, 0, ecx, 22, kNoState},
    {"popcnt", 1, 0, ecx, 23, kNoState},
    {"avx", 1, 0, ecx, 28, kAvxState},
    {"f16c", 1, 0, ecx, 29, kAvxState},
    {"bmi", 7, 0, ebx, 3, kNoState},
    {"avx2", 7, 0, ebx, 5, kAvxState},
    {"bmi2", 7, 0, ebx, 8, kNoState},
    {"avx512f", 7, 0, ebx, 16, kAvx512State},
    {"avx512dq", 7, 0, ebx, 17, kAvx512State},
    {"avx512ifma", 7, 0, ebx, 21, kAvx512State},
    {"avx512cd", 7, 0, ebx, 28, kAvx512State},
    {"avx512bw", 7, 0, ebx, 30, kAvx512State},
    {"avx512vl", 7, 0, ebx, 31, kAvx512State},
    {"avx512vbmi", 7, 0, ecx, 1, kAvx512State},
    {"avx512vbmi2", 7, 0, ecx, 6, kAvx512State},
    {"gfni", 7, 0, ecx, 8, kNoState},
    {"avx512vnni", 7, 0, ecx, 11, kAvx512State},
    {"avx512bitalg", 7, 0, ecx, 12, kAvx512State},
    {"avx512vpopcntdq", 7, 0, ecx, 14, kAvx512State},
    {"avx512fp16", 7, 0, edx, 23, kAvx512State},
    {"avxvnni", 7, 1, eax, 4, kAvxState},
    {"avx512bf16", 7, 1, eax, 5, kAvx512State},
    {"lzcnt", 0x80000001, 0, ecx, 5, kNoState},
    {"sse4a", 0x80000001, 0, ecx, 6, kNoState},
});

/// Asks for each leaf once, since in a virtual machine the instruction takes tens of microseconds.
bool cpuid_bit(uint32_t leaf, uint32_t subleaf, Register reg, int bit) {
  static const auto leaves = [] {
    std::map<std::pair<uint32_t, uint32_t>, std::array<uint32_t, 4>> found;
    for (const Feature& feature : kFeatures) {
      const auto [entry, is_new] = found.try_emplace({feature.leaf, feature.subleaf});
      std::array<uint32_t, 4>& r = entry->second;
      if (is_new) __get_cpuid_count(feature.leaf, feature.subleaf, &r[eax], &r[ebx], &r[ecx], &r[edx]);
    }
    return found;
  }();
  return (leaves.at({leaf, subleaf})[reg] >> bit & 1) != 0;
}

uint32_t saved_state() {
  constexpr int kOsXsave = 27;
  if (!cpuid_bit(1, 0, ecx, kOsXsave)) return 0;
  uint32_t low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

}  // namespace

bool cpu_has(std::string_view feature) {
  const auto* found = std::ranges::find(kFeatures, feature, &Feature::name);
  return found != kFeatures.end() && cpuid_bit(found->leaf, found->subleaf, found->reg, found->bit) &&
         (saved_state() & found->state) == found->state;
}

std::string cpu_model() {
  std::array<uint32_t, 4> r{};
  __get_cpuid(0, &r[eax], &r[ebx], &r[ecx], &r[edx]);
  std::string vendor(12, ' ');
  std::memcpy(vendor.data(), std::array{r[ebx], r[edx], r[ecx]}.data(), vendor.size());
  std::erase(vendor, ' ');
  __get_cpuid(1, &r[eax], &r[ebx], &r[ecx], &r[edx]);
  return text(vendor, " family ", (r[eax] >> 8 & 0xf) + (r[eax] >> 20 & 0xff), " model ",
              (r[eax] >> 4 & 0xf) | (r[eax] >> 12 & 0xf0));
}

}  // namespace nearkit::detail
