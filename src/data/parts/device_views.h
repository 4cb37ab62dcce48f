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

/// Writes rows of any strides in the type of `to`, which holds their values. On the way, a row takes halfway_bytes.
void convert(Target target, Array rows, const Array& to);
int64_t halfway_bytes(const MatrixView& view, ElementType to);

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

/// What range_of takes on a device.
Footprint range_footprint(int64_t cols);

/// Shows a view's rows from `begin` to `end` where the host can read them, each part with the number of its first row.
void for_each_on_host(Context& context, const MatrixView& view, int64_t begin, int64_t end,
                      const std::function<void(const MatrixView& part, int64_t first)>& visit);

/// Throws as named_dataset does. The view's rows count from `first_row`.
void check_on_host(Context& context, std::string_view name, const MatrixView& view, Metric metric, int64_t first_row);

/// Bounds the values of a reachable view on the device. `suspect` is shown a part that may hold a value that is not
/// finite or is huge, or with `directions` a row that has none.
Range measure_on_device(Context& context, const Rows& rows, bool directions,
                        const std::function<void(const MatrixView& part, int64_t first)>& suspect);

/// As check_values, for a reachable view.
Range check_where_they_lie(Context& context, std::string_view name, const Rows& rows,
                           double limit = std::numeric_limits<double>::max());

/// As named_dataset, but rows on the device are checked there, and stay. Their range is that of the rows as given.
Dataset dataset_in_place(Context& context, std::string_view name, const MatrixView& data, Metric metric);

/// A few evenly spread rows of a dataset on the device, for a frame to be made of. They are kept in `room`.
Dataset sample_from_device(Context& context, const Dataset& dataset, Storage<std::byte>& room);

}  // namespace nearkit::detail
