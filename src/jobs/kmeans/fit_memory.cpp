#include "jobs/kmeans/fit_memory.h"

#include "jobs/kmeans/engines/host_partition.h"
#include "jobs/kmeans/seeding/seeding.h"

namespace nearkit::detail {
namespace {

/// What a streamed fit keeps for each row: in all, in the sampler and for a label. The rest is for seeding's lists.
constexpr int64_t kStreamedRowBytes = 24, kSamplerRowBytes = 9, kLabelBytes = 4;

/// What it may keep besides, without the centers.
constexpr int64_t kStreamedOtherBytes = 16 << 20;

/// The threads' blocks are parts of one chunk, so a further thread adds only its lists and its own small sums.
constexpr int64_t kThreadBytes = 512 << 10;

/// The limbs of values that span all of float64, in up to 2^30 rows.
constexpr int64_t kMostLimbs = 66;

/// A fit holds this many copies of its centers, each with a mass and a shift.
constexpr int64_t kFitCopies = 5;
constexpr int64_t fit_center_bytes(int64_t copies, int64_t k, int64_t cols) {
  return center_bytes(copies, k, cols + 2);
}

}  // namespace

FitMemory::FitMemory(Context& context, const Ranks& ranks, const MatrixView& own, int64_t k,
                     const KMeansOptions& options)
    : context_(context),
      own_(own),
      k_(k),
      seeded_(options.initial_centers.rows() == 0),
      best_labels_(seeded_ && options.n_init > 1 ? kLabelBytes : 0),
      sums_(ranks.size() > 1 ? 2 : 1),
      // A checkpoint holds up to two sets of centers: as they came, as they are kept, and as they are written.
      copies_(options.checkpoint.save || !options.checkpoint.saved.empty() ? kFitCopies + 2 * 3 : kFitCopies) {}

int64_t FitMemory::list_row_bytes() const { return kStreamedRowBytes - kSamplerRowBytes - best_labels_; }

int64_t FitMemory::plan_chunks(int64_t forced_rows) {
  forced_rows_ = forced_rows;
  streamed_ = true;
  const auto sums = [&](int64_t limbs) { return ClusterSums::bytes(k_, own_.cols(), limbs, limbs); };
  const int64_t rows = chunk_rows(sums(kLikelyLimbs));
  if (context_.memory_limit() > 0 && streamed_bytes(sums(1), rows) > context_.memory_limit()) {
    // Where it makes little difference, the refusal names a limit that will do whatever the values are.
    const int64_t likely = streamed_bytes(sums(kLikelyLimbs), rows), most = streamed_bytes(sums(kMostLimbs), rows);
    context_.require_memory(most < 2 * likely ? most : likely);
  }
  return rows;
}

void FitMemory::claim(Shard& shard) const {
  const int64_t sums = ClusterSums::bytes(summands_of(shard.dataset()), k_);
  if (!shard.in_memory()) {
    // So the room of many threads comes out of seeding's lists.
    context_.cap_memory(own_.rows() * kStreamedRowBytes + kStreamedOtherBytes + cluster_bytes(sums));
    const int64_t rows = streamed_ ? chunk_rows(sums) : 0;
    if (streamed_ && own_.rows() > 0) shard.set_chunk_rows(rows);
    return context_.require_memory(streamed_bytes(sums, rows));
  }
  claim_memory(context_, shard.dataset(), (seeded_ ? kSeedingRowBytes : HostPartition::kRowBytes) + best_labels_,
               cluster_bytes(sums));
}

int64_t FitMemory::cluster_bytes(int64_t sums) const {
  return sums_ * sums + fit_center_bytes(copies_, k_, own_.cols());
}

int64_t FitMemory::chunk_row_bytes() const { return 2 * own_.row_stride_bytes() + 2 * kLabelBytes; }

int64_t FitMemory::chunk_rows(int64_t sums) const {
  if (forced_rows_ > 0) return forced_rows_;
  return choose_chunk_rows(context_, own_.rows(), chunk_row_bytes(), 2 * kChunkBytes, streamed_bytes(sums, 0));
}

int64_t FitMemory::streamed_bytes(int64_t sums, int64_t chunk_rows) const {
  return own_.rows() * ((seeded_ ? kSamplerRowBytes : kLabelBytes) + best_labels_) + cluster_bytes(sums) +
         chunk_rows * chunk_row_bytes() +
         std::min(scratch_bytes(context_.workers(), own_.rows(), own_.cols()),
                  kChunkBytes + (context_.workers() - 1) * kThreadBytes);
}

int64_t least_fit_bytes(const Dataset& whole, int64_t rows, int64_t k, int64_t threads) {
  constexpr int64_t kRowBytes = kSeedingRowBytes + kBytes<int32_t>;
  return rows * kRowBytes + ClusterSums::bytes(summands_of(whole), k) +
         fit_center_bytes(kFitCopies + 3, k, whole.cols()) + scratch_bytes(threads, rows, whole.cols());
}

}  // namespace nearkit::detail
