// Streams and events. Work runs at once, so these only keep the order that a card would promise.
#pragma once

#include <cstdint>
#include <vector>

#include "clock.h"
#include "memory.h"

namespace nearkit::ptx {

/// Stream 0 is the legacy default stream, which 1 names too, and 2 is the per-thread one. No stream waits for another
/// by itself. The host's threads share one clock, since nothing here can see how they wait for each other.
class Streams {
 public:
  uint64_t create_stream();
  uint64_t create_event();

  /// Puts work at the end of a stream, and after all that the host has waited for.
  Queued enqueue(uint64_t stream);
  void record(uint64_t event, uint64_t stream);
  void wait_for_event(uint64_t stream, uint64_t event);

  /// What a wait has to wait for. These throw Fault at an unknown handle.
  Clock& of_stream(uint64_t stream);
  Clock& of_event(uint64_t event);
  [[nodiscard]] Clock of_device() const;

  /// Says whether the host had not yet waited for all of this.
  bool wait_on_host(const Clock& clock);
  [[nodiscard]] const Clock& host() const { return host_; }

 private:
  static constexpr uint64_t kFirstEvent = uint64_t{1} << 32;  // So that no event passes for a stream.

  std::vector<Clock> streams_ = std::vector<Clock>(3), events_;
  Clock host_;
};

/// Throws Fault if the access races with one from another stream. `who` names the work in the reason.
void note_access(const Queued& queued, const Access& access, std::string_view who);

}  // namespace nearkit::ptx
