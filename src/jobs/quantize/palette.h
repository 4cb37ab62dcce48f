// Chooses a palette in two stages of k-means, and applies it to the pixels.
#pragma once

#include <vector>

#include "jobs/quantize/lloyd_step.h"

namespace nearkit::detail {

/// The first stage runs on this many groups of colours. Like the other constants of this folder, these decide which
/// palette comes out, so unlike a schedule they may not differ between machines.
constexpr int64_t kLeastGroups = 2048, kGroupsPerEntry = 16;

/// Each stage ends once an update gains less than this share.
constexpr double kGroupImprovement = 1e-3, kColorImprovement = 5e-3;

struct Palette {
  std::vector<Color> entries;   // Different, and in the order of sort_entries.
  std::vector<int32_t> labels;  // Each distinct colour's nearest entry of a kind that it may take.
  std::vector<double> errors;   // The weighted sum of their distances, before each update and after the last.
};

/// By alpha and then by brightness. So kClear is first, and the opaque entries are last.
bool entry_precedes(Color a, Color b);

/// Also drops repeats.
void sort_entries(std::vector<Color>& entries);

/// The position of the first opaque entry.
int64_t first_opaque(const std::vector<Color>& entries);

/// The first stage: k entries, from k-means on groups of like colours. There are more than k distinct colours.
std::vector<Color> starting_entries(QuantizeJob& job, const ColorData& data, int64_t k);

/// The second stage: Lloyd's algorithm on the distinct colours, with the entries rounded after each update.
Palette refine_palette(QuantizeJob& job, const ColorData& data, std::vector<Color> entries, int64_t k);

/// Replaces each pixel's position among the distinct colours by an entry of the palette, with error diffusion.
void dither(QuantizeJob& job, const ColorData& data, const Palette& palette, Matrix<int32_t>& pixels);

/// How a palette serves an image: the pixels of each entry, and the error in RGB.
struct Usage {
  std::vector<int64_t> counts;
  double squared_error = 0;
};

/// `dithered` has each pixel's entry, or is empty where each distinct colour has the one in the palette's labels.
Usage measure_usage(QuantizeJob& job, const ImageView& image, const DistinctColors& distinct, const Palette& palette,
                    Indices dithered);

}  // namespace nearkit::detail
