// From a caller's view, wherever it lies, to dense rows on the device. Rows of the host go up in their own type.
#pragma once

#include "data/dataset.h"
#include "data/parts/chunks.h"

namespace nearkit::detail {

/// Whether the rows follow each other without gaps.
bool is_dense(const MatrixView& view);

/// Whether kernels can follow the strides of a view on the device.
bool suits_kernels(const MatrixView& view);

/// The view itself, unless it lies on the device where kernels cannot read it. Then it is a copy on the host.
MatrixView reachable(Context& context, const MatrixView& view);

/// As Footprint::widest, for reading such a view in place.
int64_t reach_bytes(const MatrixView& view);

/// A reachable view on the device, as kernels take it.
Array borrow(const Queue& queue, const MatrixView& view);

/// Uploads a view of the host into room for all its values. The rows that it returns are dense, unless the view
/// goes_by_columns.
Array upload(Queue& queue, const MatrixView& view, const Array& room);
bool goes_by_columns(const MatrixView& view);

/// Writes rows of any strides in the type of `to`, which holds their values.
void convert(Target target, Array rows, const Array& to);

/// The same for a reachable view, and dense rows to write.
void bring(Target target, const MatrixView& view, const Array& to);

/// A reachable view as dense rows of a type on the device: where they lie if they are that already, or else a copy.
struct DeviceMatrix {
  DeviceMatrix(Target target, const MatrixView& view, ElementType type);

  /// It keeps the copy, and needs the scratch while that is made.
  static Footprint footprint(const Context& context, const MatrixView& view, ElementType type);

  DeviceArray copy;
  Array rows;
};

/// The lengths of rows in float32 or float64, as their unit vectors are made with.
DeviceArray lengths_of(Target target, const Array& rows);

/// Shows a view's rows from `begin` to `end` where the host can read them, each part with the number of its first row.
void for_each_on_host(Context& context, const MatrixView& view, int64_t begin, int64_t end,
                      const std::function<void(const MatrixView& part, int64_t first)>& visit);

/// A few evenly spread rows of a dataset on the device, for a frame to be made of. They are kept in `room`.
Dataset sample_from_device(Context& context, const Dataset& dataset, Storage<std::byte>& room);

}  // namespace nearkit::detail
