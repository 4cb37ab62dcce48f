#include "streams.h"

#include "fault.h"

namespace nearkit::ptx {

uint64_t Streams::create_stream() {
  streams_.emplace_back();
  return streams_.size() - 1;
}

uint64_t Streams::create_event() {
  events_.emplace_back();
  return kFirstEvent + events_.size() - 1;
}

Queued Streams::enqueue(uint64_t stream) {
  if (stream == 1) stream = 0;
  Clock& clock = of_stream(stream);
  const Work work{stream, clock.place_in(stream) + 1};
  clock.follow(host_);
  clock.follow(work);
  return {work, clock};
}

void Streams::record(uint64_t event, uint64_t stream) { of_event(event) = of_stream(stream); }

void Streams::wait_for_event(uint64_t stream, uint64_t event) { of_stream(stream).follow(of_event(event)); }

Clock& Streams::of_stream(uint64_t stream) {
  if (stream >= streams_.size()) throw Fault(kInvalidHandle, "an unknown stream");
  return streams_[stream == 1 ? 0 : stream];
}

Clock& Streams::of_event(uint64_t event) {
  if (event - kFirstEvent >= events_.size()) throw Fault(kInvalidHandle, "an unknown event");
  return events_[event - kFirstEvent];
}

Clock Streams::of_device() const {
  Clock all;
  for (uint64_t stream = 0; stream < streams_.size(); ++stream) {
    all.follow(Work{stream, streams_[stream].place_in(stream)});
  }
  return all;
}

bool Streams::wait_on_host(const Clock& clock) {
  if (host_.is_after(clock)) return false;
  host_.follow(clock);
  return true;
}

void note_access(const Queued& queued, const Access& access, std::string_view who) {
  const auto race = [&](const std::string& what) {
    return Fault(kLaunchFailed, "race between streams: " + what + " in " + std::string(who) + ", on an allocation of " +
                                    std::to_string(access.region->bytes.size()) + " bytes");
  };
  Region& region = *access.region;
  if (!queued.clock.is_after(region.last_write)) throw race(access.writes ? "two writes" : "a read after a write");
  if (!access.writes) return region.last_reads.follow(queued.work);
  if (!queued.clock.is_after(region.last_reads)) throw race("a write after a read");
  region.last_write = queued.work;
}

}  // namespace nearkit::ptx
