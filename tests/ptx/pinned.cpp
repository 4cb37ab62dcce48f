#include "pinned.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <span>

#include "fault.h"

namespace nearkit::ptx::pinned {
namespace {

using Range = std::span<std::byte>;

struct Copy {
  Range host;
  Work work;
  std::vector<std::byte> sent;  // Of an upload.
};

struct State {
  std::mutex mutex;  // The signal's handler takes it too, so whoever holds it must not touch a protected page.
  std::vector<Range> buffers;
  std::vector<Copy> uploads, downloads;  // In flight.
  bool handling = false;
  struct sigaction previous_handler{};
};

/// Never destroyed, since a program may call the driver while it exits.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

Range range_of(const void* first, size_t bytes) { return {static_cast<std::byte*>(const_cast<void*>(first)), bytes}; }

bool overlap(Range a, Range b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

/// Null for pageable memory.
const Range* buffer_at(const void* address) {
  const auto found =
      std::ranges::find_if(state().buffers, [&](Range one) { return overlap(one, range_of(address, 1)); });
  return found == state().buffers.end() ? nullptr : &*found;
}

[[noreturn]] void abort_with(const char* reason) {
  std::fprintf(stderr, "PTX interpreter: %s\n", reason);
  std::abort();
}

void protect(Range range, int allowed) {
  const size_t into_page = reinterpret_cast<uintptr_t>(range.data()) % sysconf(_SC_PAGESIZE);
  if (mprotect(range.data() - into_page, range.size() + into_page, allowed) != 0) abort_with("mprotect failed");
}

/// Returning repeats the access, which then succeeds or reaches the handler that was there before.
void on_segmentation_fault(int, siginfo_t* info, void*) {
  const std::lock_guard lock(state().mutex);
  if (buffer_at(info->si_addr) == nullptr) return void(sigaction(SIGSEGV, &state().previous_handler, nullptr));
  const Range touched = range_of(info->si_addr, 1);
  if (std::ranges::any_of(state().downloads, [&](const Copy& copy) { return overlap(copy.host, touched); })) {
    abort_with("race with the host: it touched the destination of a download before it waited for that copy");
  }
  protect(touched, PROT_READ | PROT_WRITE);
}

void handle_signal(bool wanted) {
  if (wanted == state().handling) return;
  state().handling = wanted;
  if (!wanted) return void(sigaction(SIGSEGV, &state().previous_handler, nullptr));
  struct sigaction action{};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &state().previous_handler);
}

/// Holds the lock and opens all pages. At its end it protects those of the downloads that are then in flight.
class Unprotected {
 public:
  Unprotected() {
    for (const Copy& copy : state().downloads) protect(copy.host, PROT_READ | PROT_WRITE);
  }
  ~Unprotected() {
    handle_signal(!state().downloads.empty());
    for (const Copy& copy : state().downloads) protect(copy.host, PROT_NONE);
  }

 private:
  std::lock_guard<std::mutex> lock_{state().mutex};
};

void check_order(const std::vector<Copy>& copies, Range host, const Queued& queued) {
  for (const Copy& copy : copies) {
    if (!overlap(copy.host, host) || queued.clock.is_after(copy.work)) continue;
    throw Fault(kLaunchFailed, "race between streams: two copies share pinned bytes, and one writes them");
  }
}

/// Forgets the uploads that `ends` picks, and checks that their sources are as they were.
void end_uploads(const auto& ends) {
  bool changed = false;
  std::erase_if(state().uploads, [&](const Copy& copy) {
    if (!ends(copy)) return false;
    changed |= std::memcmp(copy.host.data(), copy.sent.data(), copy.sent.size()) != 0;
    return true;
  });
  if (!changed) return;
  throw Fault(kLaunchFailed, "race with the host: it changed the source of an upload before it waited for that copy");
}

}  // namespace

void* allocate(size_t bytes) {
  void* const first = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (first == MAP_FAILED) throw Fault(kOutOfMemory, "out of pinned memory");
  const std::lock_guard lock(state().mutex);
  state().buffers.push_back(range_of(first, bytes));
  return first;
}

bool holds(const void* host, size_t bytes) {
  const std::lock_guard lock(state().mutex);
  const Range* buffer = buffer_at(host);
  if (buffer == nullptr) return false;
  const size_t offset = static_cast<const std::byte*>(host) - buffer->data();
  if (bytes > buffer->size() - offset) throw Fault(kInvalidValue, "a copy past the end of a pinned buffer");
  return true;
}

void upload(std::byte* to, const void* from, size_t bytes, const Queued& queued) {
  const Unprotected unprotected;
  const Range host = range_of(from, bytes);
  check_order(state().downloads, host, queued);
  std::memcpy(to, from, bytes);
  state().uploads.push_back({host, queued.work, {to, to + bytes}});
}

void download(void* to, const std::byte* from, size_t bytes, const Queued& queued) {
  const Unprotected unprotected;
  const Range host = range_of(to, bytes);
  check_order(state().downloads, host, queued);
  check_order(state().uploads, host, queued);
  // The device may overwrite what it has already read.
  end_uploads([&](const Copy& copy) { return overlap(copy.host, host); });
  std::memcpy(to, from, bytes);
  state().downloads.push_back({host, queued.work, {}});
}

void land(const Clock& host) {
  const Unprotected unprotected;
  const auto waited_for = [&](const Copy& copy) { return host.is_after(copy.work); };
  std::erase_if(state().downloads, waited_for);
  end_uploads(waited_for);
}

}  // namespace nearkit::ptx::pinned
