// Pinned memory of the host. A copy from or to it is in flight until the host has waited for it, and until then its
// bytes belong to the device.
#pragma once

#include <cstddef>

#include "clock.h"

namespace nearkit::ptx::pinned {

/// The memory lasts as long as the process.
void* allocate(size_t bytes);

/// False for pageable memory. Throws Fault if the bytes run past the end of a pinned buffer.
bool holds(const void* host, size_t bytes);

/// Copies, and remembers the source's bytes for `land`.
void upload(std::byte* to, const void* from, size_t bytes, const Queued& queued);

/// Copies, and protects the destination's pages, so that the process aborts if the host touches it in flight. Touching
/// other bytes of those pages is allowed, and lifts that page's protection until the next call here.
void download(void* to, const std::byte* from, size_t bytes, const Queued& queued);

/// Ends the flight of the copies that the host has waited for. Throws Fault if the source of one has changed.
void land(const Clock& host);

}  // namespace nearkit::ptx::pinned
