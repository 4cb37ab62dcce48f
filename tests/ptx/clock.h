// Vector clocks, which say whether one piece of work on the device is ordered after another.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace nearkit::ptx {

/// A launch or a copy, by its place in its stream. Places start at 1, so everything is ordered after the default.
struct Work {
  uint64_t stream = 0, place = 0;
};

/// For each stream, the last work that something is ordered after.
class Clock {
 public:
  [[nodiscard]] uint64_t place_in(uint64_t stream) const { return stream < places_.size() ? places_[stream] : 0; }

  [[nodiscard]] bool is_after(const Work& work) const { return place_in(work.stream) >= work.place; }
  [[nodiscard]] bool is_after(const Clock& other) const {
    for (uint64_t stream = 0; stream < other.places_.size(); ++stream) {
      if (!is_after(Work{stream, other.places_[stream]})) return false;
    }
    return true;
  }

  void follow(const Work& work) {
    if (places_.size() <= work.stream) places_.resize(work.stream + 1);
    places_[work.stream] = std::max(places_[work.stream], work.place);
  }
  void follow(const Clock& other) {
    for (uint64_t stream = 0; stream < other.places_.size(); ++stream) follow(Work{stream, other.places_[stream]});
  }

 private:
  std::vector<uint64_t> places_;
};

/// Some work, and all that it is ordered after.
struct Queued {
  Work work;
  Clock clock;
};

}  // namespace nearkit::ptx
