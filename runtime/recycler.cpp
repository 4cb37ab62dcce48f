#include "runtime/recycler.h"

#include <bit>

#include "runtime/fault.h"
#include "runtime/storage.h"

namespace nearkit::detail {
namespace {

/// Blocks come in 64, 80, 96, 112, 128, 160 bytes and so on, so that calls of many sizes need few.
size_t bytes_of(size_t size) { return (4 + size % 4) << (size / 4 + 4); }

size_t size_for(size_t bytes) {
  if (bytes <= 64) return 0;
  const size_t shift = std::bit_width(bytes - 1) - 3;
  return 4 * (shift - 4) + ((bytes - 1) >> shift) - 3;
}

void*& next_of(void* block) { return *static_cast<void**>(block); }

}  // namespace

Recycler::~Recycler() {
  for (size_t size = 0; size < kSizes; ++size) {
    while (void* block = spare_[size]) {
      spare_[size] = next_of(block);
      FreeBytes{bytes_of(size)}(block);
    }
  }
}

void* Recycler::take(size_t bytes) {
  if (bytes >> 62 != 0) throw std::bad_alloc();
  const size_t size = size_for(bytes);
  if (spare_[size] != nullptr) return std::exchange(spare_[size], next_of(spare_[size]));
  const auto more = static_cast<int64_t>(bytes_of(size));
  if (budget_.limit > 0 && budget_.used + more > budget_.limit) refuse_memory(budget_.limit, budget_.used + more);
  void* block = allocate_bytes(more);
  budget_.used += more;
  return block;
}

void Recycler::give_back(void* memory, size_t bytes) noexcept {
  next_of(memory) = std::exchange(spare_[size_for(bytes)], memory);
}

}  // namespace nearkit::detail
