// A base on the device. Its rows are packed in an order that spreads them, so that any first few are a fair sample,
// whose nearest set tight limits for the rest.
#pragma once

#include <mutex>

#include "data/parts/device_views.h"
#include "jobs/neighbors/base.h"
#include "search/pairs/centers.h"

namespace nearkit::detail {

/// How a base is cut, since no array may be too long for a kernel or for the room.
struct BasePlan {
  BasePlan(const Context& context, const Base& base, const Methods& methods, int64_t room);

  bool bytes;  // Whether the pairs are marked in 8 bits.
  int64_t part_rows;
  bool resident;  // Whether all the parts fit at once. Otherwise they take turns.
  int64_t peak_bytes;
};

/// Consecutive rows of the base, of which those that a mask allows are packed.
struct BasePart {
  RowRange range;
  std::optional<DeviceMatrix> own_rows;
  Array rows;
  DeviceArray order;  // The row at each packed place, within the part. It is empty if none is allowed.
  FramedCenters centers;
};

class DeviceBase {
 public:
  /// Its parts are made when they are asked for, of the rows in `kept` if that is given. All these must outlive it.
  DeviceBase(Context& context, const Base& base, const BasePlan& plan, const DeviceBase* kept = nullptr);

  [[nodiscard]] const BasePlan& plan() const { return plan_; }
  [[nodiscard]] const DeviceFrame& frame() const { return frame_; }
  [[nodiscard]] int64_t part_count() const { return std::ssize(parts_); }

  /// Under dot, what stands for every packed row's squared length.
  [[nodiscard]] float center_norm() const;

  /// Unless the parts are resident, it lasts until the next call. The mask is always the same.
  const BasePart& load(Context& context, int64_t index, const Mask& mask);
  /// One that is loaded.
  [[nodiscard]] const BasePart& part(int64_t index) const { return *parts_[index]; }

  /// Loads all the resident parts, and lets them outlive the call.
  void keep(Context& context);

 private:
  const Base& base_;
  BasePlan plan_;
  const DeviceBase* kept_;
  DeviceFrame frame_;
  std::vector<std::unique_ptr<BasePart>> parts_;
};

/// Under dot, the power of two that puts a dataset's coordinates just below 2^top, as far as `type` holds it.
double product_scale(const Dataset& dataset, int top, ElementType type);

/// An index's base on the first device that searches it and has twice the room. Threads may use it at once.
class KeptBase {
 public:
  /// Null if it is not on the context's device, and cannot be.
  const DeviceBase* find(Context& context, const Base& base);

 private:
  std::mutex mutex_;
  const Device* device_ = nullptr;
  std::unique_ptr<DeviceBase> base_;
};

}  // namespace nearkit::detail
