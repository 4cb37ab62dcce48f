// Results are std::vectors, and left to resize(), the page faults of a large one take a fifth of a light job.
#pragma once

#include <sys/mman.h>

#include <vector>

#include "runtime/context.h"

namespace nearkit::detail {

/// Asks for huge pages, and has all the threads fault them in. A system that does not know the advice ignores it.
/// The call can be cancelled meanwhile.
template <class T>
void resize_large(Context& context, std::vector<T>& values, int64_t size, T fill = {}) {
  constexpr int64_t kPage = 2 << 20;
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  values.reserve(size);
  const auto skip = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(values.data()) % kPage);
  if (const int64_t pages = (size * int64_t{sizeof(T)} - skip) / kPage; pages > 0) {
    char* first = reinterpret_cast<char*>(values.data()) + skip;
    if (madvise(first, pages * kPage, MADV_HUGEPAGE) == 0) {
      context.parallel(pages, [&](int64_t page, int) { madvise(first + page * kPage, kPage, kPopulateWrite); });
    }
  }
  while (std::ssize(values) < size) {
    values.resize(std::min(size, std::ssize(values) + kPage), fill);
    context.poll();
  }
}

}  // namespace nearkit::detail
