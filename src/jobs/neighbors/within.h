#pragma once

#include "jobs/neighbors/search.h"
#include "nearkit/nearest.h"

namespace nearkit::detail {

/// Gets the neighbours of consecutive queries, the first of which is `first_query`. All the queries come, in order.
using TakePairs = std::function<void(int64_t first_query, const WithinResult& part)>;

struct RadiusSearch {
  std::optional<MatrixView> queries;
  double radius;
  VectorView allowed;
  /// If given, it gets the pairs as many at a time as fit in memory, and the result has none.
  TakePairs take{};
  Methods methods = Methods::from_environment();
};

/// Throws for a bad radius or width of the queries. Looks at no value.
void check_search(const MatrixView& base, Metric metric, const RadiusSearch& search);

/// For a search that passed check_search(). The input has its queries and its mask, checked.
WithinResult within(Context& context, const SearchInput& input, const Packing& prepared, const RadiusSearch& search);

WithinResult within(const MatrixView& base, Metric metric, const RadiusSearch& search, const Execution& execution);

}  // namespace nearkit::detail
