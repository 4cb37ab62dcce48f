// What a SearchIndex holds: checked rows of its own, ready to be searched.
#pragma once

#include <mutex>

#include "files/posix.h"
#include "jobs/neighbors/bindings.h"
#include "jobs/neighbors/device/base.h"
#include "jobs/neighbors/sweep/projected_base.h"
#include "jobs/neighbors/within.h"
#include "runtime/preparation.h"

namespace nearkit::detail {

struct PreparedBase {
  /// Copies the rows where they lie, and prepares them.
  PreparedBase(Context& context, const Dataset& checked);
  /// Takes dense rows and what keeps them alive, and leaves them as they are.
  PreparedBase(std::shared_ptr<const void> rows_owner, const Dataset& rows)
      : owner(std::move(rows_owner)), base(rows) {}

  /// Builds the tree, or packs the rows where the context searches them.
  void prepare(Context& context);

  std::shared_ptr<const void> owner;
  Base base;
  Packing packing{.on_device = std::make_shared<KeptBase>(), .projected = std::make_shared<ProjectedBase>()};
};

struct IndexState : PreparedBase {
  template <class... Rows>
  IndexState(const Context& building, std::vector<std::string> names, Rows&&... rows)
      : PreparedBase(std::forward<Rows>(rows)...),
        column_names(std::move(names)),
        preparation(building),
        on_device_(building.on_device(this->rows().data())) {}

  static const std::shared_ptr<const IndexState>& of(const SearchIndex& index) { return index.state_; }
  static SearchIndex to_index(std::shared_ptr<const IndexState> state) { return SearchIndex(std::move(state)); }

  /// The same for any number of queries, since another kind's schedules might not read the packed rows.
  static ShapeKind kind(const MatrixView& rows) { return shape_kind(INT64_MAX, rows.cols(), rows.rows()); }

  /// Itself, unless its rows lie on a device. Then it is an index of their copy, which the first call makes.
  [[nodiscard]] const IndexState& on_host() const;
  /// Whichever of the two the context can search.
  [[nodiscard]] const IndexState& seen_by(const Context& context) const {
    return on_device_ && context.on_device(rows().data()) ? *this : on_host();
  }

  /// As they are kept: without gaps, and in the input's type unless the kernels' type is as narrow or they lie on a
  /// device.
  [[nodiscard]] const MatrixView& rows() const { return base.dataset.raw.view(); }
  /// In the kernels' type. Where that takes a copy, the first call makes it.
  [[nodiscard]] MatrixView wide_rows() const;
  /// Throws if the rows lie in a mapped file that has been written to.
  void check_file() const;

  std::vector<std::string> column_names;
  Preparation preparation;
  std::shared_ptr<const io::InputFile> mapped;

 private:
  bool on_device_;
  mutable std::mutex mutex_;  // For the rest.
  mutable std::unique_ptr<const IndexState> host_copy_;
  mutable Storage<std::byte> wide_;
};

WithinResult within(const SearchIndex& index, const RadiusSearch& search, const Execution& execution);

/// Hands the bytes of the index's file to `write`, in order.
void write_index(const SearchIndex& index, const std::function<void(std::string_view)>& write);

/// Whether a file that begins with these bytes is meant to be an index.
bool is_index_file(std::string_view start);

/// Uses the bytes of a file where they are, so `owner` has to keep them alive. Errors do not name the file.
SearchIndex open_index(std::string_view file, std::shared_ptr<const void> owner, const Execution& execution,
                       std::shared_ptr<const io::InputFile> mapped = {});

}  // namespace nearkit::detail
