// Screen on the device, confirm on the host: the exact nearest center for the rows of a chunk.
#pragma once

#include "search/device_screen.h"
#include "search/methods.h"
#include "search/screen_choice.h"

namespace nearkit::detail {

/// Whether the 8-bit screen may go in front of the float32 one. `reused` says that there will be many passes.
bool device_takes_bytes(int64_t cols, int64_t k, const Methods& methods, bool reused);

class DeviceLabeler {
 public:
  DeviceLabeler(const Chunks& chunks, const Dataset& dataset, DeviceScreen& screen, const DeviceLists& lists,
                const Methods& methods, bool bytes);

  static Footprint footprint(bool bytes);

  /// Begins a pass. The centers must outlive it.
  void set_centers(const Matrix<double>& centers);

  /// The chunk's labels, on the device. Valid until the next call.
  const DeviceArray& label(const Block& chunk);

 private:
  /// What a screen found, and the rows that it left in doubt.
  struct Stage {
    explicit Stage(const Chunks& chunks) : found(chunks), doubts(chunks) {}
    DeviceScreen::Found found;
    FoundRows doubts;
  };

  [[nodiscard]] bool in_bytes() const;
  void pack_centers();
  Array screen(const Block& chunk, ScreenKind kind, const Array& list, Stage& stage);
  void set_labels(const Block& chunk, const Array& list, const Array& labels) const;

  const Chunks& chunks_;
  const Dataset& dataset_;
  DeviceScreen& screen_;
  const DeviceLists& lists_;
  ScreenChoice choice_;  // Among the float32 screens.
  ScreenChoice front_;   // Whether bytes go before the first of those.
  Stage whole_;
  std::optional<Stage> rescreened_;  // The doubts of the 8-bit screen, in float32.
  DeviceArray settled_;
  const Matrix<double>* centers_ = nullptr;
  static constexpr int64_t kLeastExpected = 256;
  int64_t expected_doubts_ = kLeastExpected;  // So many come back in one download.
};

}  // namespace nearkit::detail
