#include "jobs/kmeans/device_rounds.h"

#include <limits>
#include <utility>

#include "data/memory.h"
#include "jobs/kmeans/screened_rounds.h"

namespace nearkit::detail {
namespace {

/// Each row's distance to the nearest seed stays on the device. The sampler's blocks are those of the chunks' plan.
class DenseDeviceRounds final : public SeedRounds {
 public:
  DenseDeviceRounds(DeviceDataset& data, D2Sampler& sampler)
      : data_(data),
        sampler_(sampler),
        update_(data.chunks.target(), data.points.type(), "", table::seed_update_rows),
        on_host_(data.chunks.context().target(), data.host.points, Metric::l2),
        closest_(data.chunks, std::numeric_limits<double>::max()),
        refreshed_(sampler.blocks()),
        workers_(data.chunks.context()) {}

  void accept(const Matrix<double>& candidates, int winner) override {
    centers_.assign(&candidates(winner, 0), &candidates(winner, 0) + candidates.cols);
    std::ranges::fill(refreshed_, 0);
  }

  /// The device takes in the newest seed with the next trial. For the few blocks that a draw needs before then,
  /// the host does so itself.
  void refresh(const Block& block, int index) override {
    if (std::exchange(refreshed_[block.index], 1) != 0) return;
    Worker& worker = workers_[index];
    double *closest = sampler_.distances() + block.begin, *to_seed = worker.distances.reserve(block.size);
    closest_.read(block.begin, block.size, closest);
    on_host_(block.begin, all_rows(block.size), Array::matrix(centers_.data(), 1, data_.host.cols()), zeros(0).data(),
             to_seed, worker.rows);
    for (int i = 0; i < block.size; ++i) closest[i] = std::min(closest[i], to_seed[i]);
  }

  void trial(const Matrix<double>& candidates, Indices, Matrix<int64_t>& totals) override {
    const Chunks& chunks = data_.chunks;
    const int32_t block_rows = chunks.plan().block_rows;
    const int64_t count = candidates.rows;
    centers_.insert(centers_.end(), candidates.values.begin(), candidates.values.end());
    if (device_centers_.size() == 0) {
      device_centers_ = {chunks.device(), ElementType::float64, std::ssize(centers_)};
      device_totals_ = {chunks.device(), ElementType::int64, chunks.plan().chunk_rows / block_rows * count};
    }
    device_centers_.upload(centers_.data(), std::ssize(centers_));

    chunks.for_each([&](const Block& chunk) {
      const int64_t padded = chunks.padded(chunk), blocks = padded / block_rows;
      update_({data_.points.load(chunk), device_centers_.matrix(count + 1, candidates.cols),
               data_.weights.load(chunk).first(padded), sampler_.scale(), block_rows,
               closest_.load(chunk).first(padded), device_totals_.matrix(blocks, count)});
      closest_.save(chunk);
      const std::vector<int64_t> found = device_totals_.download<int64_t>(blocks * count);
      for (int64_t i = 0; i < blocks * count; ++i) totals(i % count, chunk.begin / block_rows + i / count) = found[i];
    });
  }

 private:
  struct Worker {
    Storage<double> distances;
    RowScratch rows;
  };

  DeviceDataset& data_;
  D2Sampler& sampler_;
  Kernel<kernels::SeedUpdate> update_;
  Distances on_host_;
  ChunkedState<double> closest_;
  std::vector<uint8_t> refreshed_;  // For each block, since the newest seed.
  std::vector<double> centers_;     // The newest seed, and in a trial the candidates behind it.
  DeviceArray device_centers_, device_totals_;
  PerWorker<Worker> workers_;
};

/// The device marks rows by the float32 screen, so the distances and the draws are the host's.
class ScreenedDeviceRounds final : public ScreenedRounds {
 public:
  ScreenedDeviceRounds(DeviceDataset& data, D2Sampler& sampler)
      : ScreenedRounds(data.chunks.context(), data.host, sampler, data.screen.frame(), nullptr),
        data_(data),
        gains_(data.chunks.target(), ElementType::float32),
        panel_(gains_.parameter("panel")),
        found_marks_(data.chunks.device(), ElementType::uint32, most_words()),
        found_savings_(data.chunks.device(), ElementType::float32, most_words()) {}

 private:
  /// The host takes the marks of this many rows at a time, which come to 2 MB at most.
  static constexpr int64_t kPieceRows = 1 << 16;

  struct Savings {
    double sum = 0;
    int64_t rows = 0;
  };

  [[nodiscard]] int64_t most_words() const { return ceil_div(data_.chunks.plan().chunk_rows, kMarkedRows) * kMaxPool; }

  void screen_pool(const Matrix<double>& pool) override {
    context_.for_blocks(dataset_.rows(), sampler_.block_rows(), [&](const Block& block, int worker) {
      refresh(block, worker);
      std::fill_n(marks(block.index, 0), pool.rows * words_, 0);
    });
    Panels packed;
    const kernels::PanelRun run =
        panels_.upload(data_.chunks.device(), data_.screen.pack(pool, Panels::Layout::of(gains_), packed));
    const int64_t slots = round_up(pool.rows, panel_);
    std::vector<Savings> savings(pool.rows);
    data_.chunks.for_each([&](const Block& chunk) {
      const std::initializer_list<Array::Dimension> shape{
          {panel_}, {slots / panel_, panel_}, {ceil_div(chunk.size, kMarkedRows), slots}};
      gains_({.rows = data_.screen.float_rows(chunk, data_.lists.all_rows(chunk.size)),
              .centers = run,
              .rounding = frame_.rounding(),
              .limits = std::span(&seed_bounds_[chunk.begin], chunk.size),
              .weights = data_.weights.load(chunk).first(chunk.size),
              .marks = found_marks_.view(shape),
              .savings = found_savings_.view(shape)});
      for (int64_t index = 0; index * kPieceRows < chunk.size; ++index) {
        collect(chunk, block_at(index, chunk.size, kPieceRows), savings);
      }
    });
    for (int64_t slot = 0; slot < pool.rows; ++slot) most_saved_[slot] = most_weight(savings[slot]);
  }

  void collect(const Block& chunk, const Block& piece, std::span<Savings> savings) {
    const int64_t slots = round_up(std::ssize(savings), panel_), words = ceil_div(piece.size, kMarkedRows);
    found_marks_.download(piece_marks_.reserve(words * slots), words * slots, piece.begin / kMarkedRows * slots);
    found_savings_.download(piece_savings_.reserve(words * slots), words * slots, piece.begin / kMarkedRows * slots);
    context_.for_blocks(std::ssize(savings), panel_, [&](const Block& some, int) {
      for (int64_t word = 0; word < words; ++word) {
        for (int64_t slot = some.begin; slot < some.begin + some.size; ++slot) {
          savings[slot].sum += piece_savings_[word * slots + slot];
          for (uint32_t bits = piece_marks_[word * slots + slot]; bits != 0; bits &= bits - 1, ++savings[slot].rows) {
            const int64_t row = chunk.begin + piece.begin + word * kMarkedRows + std::countr_zero(bits);
            marks(row / kSamplerBlockRows, slot)[row % kSamplerBlockRows / 64] |= uint64_t{1} << row % 64;
          }
        }
      }
    });
  }

  /// The sum is in the frame, and in float32, which rounds and underflows. Each row's sampling weight is rounded too.
  [[nodiscard]] int64_t most_weight(const Savings& savings) const {
    const auto rows = static_cast<double>(savings.rows), all = static_cast<double>(sampler_.own_total());
    const double in_frame = savings.sum * (1 + 0x1p-16) + rows * 0x1p-120;
    const double most = std::ldexp(in_frame, std::ilogb(sampler_.scale()) - 2 * std::ilogb(frame_.scale())) + 2 * rows;
    return most < all ? static_cast<int64_t>(std::ceil(most)) : sampler_.own_total();
  }

  DeviceDataset& data_;
  Kernel<kernels::GainsWide> gains_;
  int panel_;
  DevicePanels panels_;
  DeviceArray found_marks_, found_savings_;
  Storage<uint32_t> piece_marks_;
  Storage<float> piece_savings_;
};

}  // namespace

Footprint rounds_footprint(int64_t cols) {
  if (cols <= kNarrowCols) {
    constexpr int64_t kTotalsOfRow = 2;  // The candidates' totals, in each block of 128 rows or more.
    return {.kept = kBytes<double>, .scratch = kTotalsOfRow, .fixed = center_bytes(1, kMaxCandidates + 1, cols + 1)};
  }
  constexpr int64_t kWordBytes = kMaxPool * kBytes<uint32_t, float>;
  return {.scratch = kBytes<float> + kWordBytes / kMarkedRows,
          .fixed = kMaxPool * EncodedRows::row_bytes(cols, ElementType::float32) + kWordBytes};
}

int rounds_block_rows(const DeviceDataset& data) {
  return data.host.cols() <= kNarrowCols ? data.chunks.plan().block_rows : kSamplerBlockRows;
}

std::unique_ptr<SeedRounds> device_rounds(DeviceDataset& data, D2Sampler& sampler) {
  if (data.host.cols() <= kNarrowCols) return std::make_unique<DenseDeviceRounds>(data, sampler);
  return std::make_unique<ScreenedDeviceRounds>(data, sampler);
}

}  // namespace nearkit::detail
