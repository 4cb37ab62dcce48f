// Fits problems on a device in stacks, which share the launches of their iterations.
#pragma once

#include "jobs/kmeans/kmeans.h"

namespace nearkit::detail {

/// Runs `work`, and puts the problem's number before an error in its input.
void naming_problem(int64_t i, const std::function<void()>& work);

/// Whether a problem is so small that the host checks and seeds it sooner than launches would.
bool is_small_problem(const MatrixView& rows);

/// Fits those of the checked problems that have others like them, and returns the rest. `options_of` differs only in
/// the given centers. A start may take `room` bytes of the host. `keep` gets each one's best fit.
std::vector<int64_t> fit_stacks(Context& context, std::span<const Dataset> problems, int64_t k, int64_t room,
                                const std::function<KMeansOptions(int64_t i)>& options_of,
                                const std::function<void(int64_t i, KMeansResult)>& keep);

}  // namespace nearkit::detail
