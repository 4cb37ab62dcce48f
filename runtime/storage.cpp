#include "runtime/storage.h"

#include <sys/mman.h>

#include <new>

namespace nearkit::detail {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

std::align_val_t alignment(size_t bytes) { return std::align_val_t{bytes >= kHugePage ? kHugePage : 64}; }

}  // namespace

void* allocate_bytes(size_t bytes) {
  void* memory = ::operator new(bytes, alignment(bytes));
  // Only advice: it saves most of the page faults where it is taken.
  if (bytes >= kHugePage) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return memory;
}

void FreeBytes::operator()(void* memory) const {
  recycler != nullptr ? recycler->give_back(memory, bytes) : ::operator delete(memory, alignment(bytes));
}

}  // namespace nearkit::detail
