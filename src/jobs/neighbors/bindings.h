// For C and Python, which do not see what an index holds, and whose callers have their own room for results.
#pragma once

#include "nearkit/nearest.h"

namespace nearkit::detail {

/// The index's rows on the host, in the type that it keeps them in. Unlike SearchIndex::base(), this converts none.
MatrixView kept_rows(const SearchIndex& index);

/// Their shape and type alone, which never brings them from a device.
MatrixView outline_of(const SearchIndex& index);

/// A caller's memory for k neighbours of each query, on the host or on the device. The distances may be null.
struct NeighborRoom {
  int64_t* indices = nullptr;
  double* distances = nullptr;
};

/// As the public calls. Given a room, they write there, and the result's matrices are empty.
NearestResult nearest_into(const MatrixView& base, const std::optional<MatrixView>& queries,
                           const NearestOptions& options, const NeighborRoom& room);
NearestResult search_into(const SearchIndex& index, const std::optional<MatrixView>& queries,
                          const SearchOptions& options, const NeighborRoom& room);
NearestResult rerank_into(const SearchIndex& index, const MatrixView& queries, const MatrixView& candidates,
                          const SearchOptions& options, const NeighborRoom& room);
PairwiseResult pairwise_into(const MatrixView& a, const MatrixView& b, const PairwiseOptions& options, double* room);

}  // namespace nearkit::detail
