// How many doubts a screen leaves depends on the rows, so a few queries try it before all of them use it.
#pragma once

#include "jobs/neighbors/neighbor_lists.h"

namespace nearkit::detail {

/// The most queries of a trial, and the neighbours that they ask of an index, which does not know its searches yet.
constexpr int64_t kMostProbes = 16, kIndexProbeNeighbors = 10;

/// Evenly spread rows of a dataset.
Dataset sample_of(Target host, const Dataset& dataset, int64_t count);

/// A few queries that try out a screen.
struct Probes {
  SearchInput input;
  SearchGoal goal;
};

/// Tries a packed range, and tells whether its doubts cost less than the next screen would. One query in a crowd of
/// near copies can spoil a trial, so a screen that fails on the first half of the probes gets a chance on the second.
bool screen_pays(Context& context, const PackedBase& packed, const Probes& probes);

/// Within a small radius, the first few columns alone put most pairs too far apart. Returns how many columns the screen
/// does best with, or 0 for all.
int64_t choose_leading_cols(Context& context, const NeighborLists& lists);

}  // namespace nearkit::detail
