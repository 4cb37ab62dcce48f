// A checkpoint is a sequence of little-endian 64-bit words. docs/reference/formats.md lists them.
#include "jobs/kmeans/checkpoint.h"

#include <atomic>
#include <cstring>

#include "data/checks.h"
#include "data/convert.h"
#include "data/hash.h"
#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "nearkit.progress";
constexpr int64_t kVersion = 1;

/// A sum over the rows, so that chunks and ranks can split them in any way.
uint64_t hash_data(Shard& shard) {
  struct Worker {
    RowScratch rows;
    Storage<double> weights;
  };
  PerWorker<Worker> workers(shard.context());
  std::atomic<uint64_t> own = 0;
  shard.for_each([&](const Dataset& chunk, int64_t begin) {
    shard.context().for_blocks(chunk.rows(), chunk.raw.tile_rows(), [&](const Block& block, int worker) {
      const Array rows = chunk.raw.read(block.begin, block.size, workers[worker].rows);
      const auto weights = chunk.weights.gather(block.begin, all_rows(block.size), workers[worker].weights);
      const int64_t size = element_size(rows.type);
      uint64_t sum = 0;
      for (int i = 0; i < block.size; ++i) {
        const char* row = static_cast<const char*>(rows.data) + i * rows.dims[1].stride * size;
        sum += hash_words({hash_bytes(row, chunk.cols() * size), std::bit_cast<uint64_t>(weights[i]),
                           static_cast<uint64_t>(shard.first_row() + begin + block.begin + i)});
      }
      own += sum;
    });
  });
  uint64_t rows = 0;
  for (const uint64_t part : shard.ranks().gather(own.load())) rows += part;
  const Dataset& all = shard.dataset();
  return hash_words({rows, static_cast<uint64_t>(all.cols()), static_cast<uint64_t>(all.raw.view().type()),
                     all.weights.given() ? 1U : 0U, static_cast<uint64_t>(all.weights.exponent())});
}

[[noreturn]] void throw_damaged() { refuse("checkpoint", "it is damaged"); }

struct Writer {
  std::string bytes;

  template <class T>
  void word(const T& value) {
    static_assert(sizeof(T) == 8);
    bytes.append(reinterpret_cast<const char*>(&value), 8);
  }
  template <class T>
  void list(const std::vector<T>& values) {
    word(std::ssize(values));
    for (const T& value : values) word(value);
  }
};

struct Reader {
  std::string_view bytes;

  template <class T>
  void word(T& value) {
    if (bytes.size() < 8) throw_damaged();
    bytes.copy(reinterpret_cast<char*>(&value), 8);
    bytes.remove_prefix(8);
  }
  template <class T>
  void list(std::vector<T>& values) {
    uint64_t size = 0;
    word(size);
    if (size > bytes.size() / 8) throw_damaged();
    values.resize(size);
    for (T& value : values) word(value);
  }
};

/// The order of the fields, for writing and reading alike.
template <class Archive>
void transfer(Archive& archive, FitState& state) {
  const auto matrix = [&](Matrix<double>& values) {
    archive.word(values.rows);
    archive.word(values.cols);
    archive.list(values.values);
  };
  archive.word(state.start);
  for (LloydState* lloyd : {&state.best, &state.lloyd}) {
    matrix(lloyd->centers);
    archive.list(lloyd->scores);
    archive.list(lloyd->touched);
    archive.word(lloyd->movement);
    ScoreTracker& tracker = lloyd->tracker;
    for (std::vector<double>* values : {&tracker.point, &tracker.between, &tracker.masses}) archive.list(*values);
    for (double* value : {&tracker.point_length, &tracker.within.value, &tracker.within.error}) archive.word(*value);
  }
  SeedingState& seeding = state.seeding;
  matrix(seeding.seeds);
  archive.word(seeding.random);
  archive.word(seeding.scale);
  matrix(seeding.pool.points);
  archive.list(seeding.pool.distances);
  archive.list(seeding.pool.weights);
  archive.list(seeding.pool.sampling_weights);
}

/// Whether the fit can go on from this state without reading or writing out of bounds.
bool suits(const FitState& state, const Dataset& dataset, int64_t k, const KMeansOptions& options) {
  const auto points = [&](const Matrix<double>& matrix, int64_t most) {
    if (matrix.rows == 0 && matrix.cols == 0) return matrix.values.empty();
    return matrix.rows >= 0 && matrix.rows <= most && matrix.cols == dataset.cols() &&
           std::ssize(matrix.values) == matrix.rows * matrix.cols &&
           std::ranges::all_of(matrix.values,
                               [&](double value) { return std::abs(value) <= 2 * dataset.coordinate_bound; });
  };
  const auto iteration = [&](const LloydState& lloyd) {
    const ScoreTracker& tracker = lloyd.tracker;
    const bool anchored = std::ssize(tracker.point) == dataset.cols() && std::ssize(tracker.between) == k &&
                          std::ssize(tracker.masses) == k;
    if (!points(lloyd.centers, k)) return false;
    // A start without centers is seeded, and then iterates from the rest of this state.
    if (lloyd.centers.rows == 0) return lloyd.scores.empty() && lloyd.touched.empty() && tracker.point.empty();
    return lloyd.centers.rows == k && std::ssize(lloyd.scores) <= options.max_iter &&
           (tracker.point.empty() || anchored) &&
           std::ranges::all_of(lloyd.touched, [&](int64_t label) { return label >= 0 && label < k; });
  };
  const Drawn& pool = state.seeding.pool;
  return state.start >= 0 && state.start <= options.n_init && (state.start > 0) == (state.best.centers.rows > 0) &&
         iteration(state.best) && iteration(state.lloyd) && points(state.seeding.seeds, k) &&
         points(pool.points, kMaxPool) && std::ssize(pool.distances) == pool.points.rows &&
         std::ssize(pool.weights) == pool.points.rows && std::ssize(pool.sampling_weights) == pool.points.rows;
}

/// What lies between the version and the checksum.
std::string_view unwrap(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) refuse("checkpoint", "it is not a checkpoint of nearkit");
  Reader reader{bytes.substr(kMagic.size())};
  int64_t version = 0;
  reader.word(version);
  if (version > kVersion) refuse("checkpoint", "it has version ", version, ", and this nearkit reads up to ", kVersion);
  uint64_t checksum = 0;
  Reader{bytes.substr(bytes.size() - 8)}.word(checksum);
  if (reader.bytes.size() < 8 || checksum != hash_bytes(bytes.data(), bytes.size() - 8)) throw_damaged();
  return reader.bytes.substr(0, reader.bytes.size() - 8);
}

}  // namespace

uint64_t hash_options(int64_t k, const KMeansOptions& options) {
  uint64_t centers = 0;
  if (const MatrixView& view = options.initial_centers; view.data() != nullptr && view.rows() > 0 && view.cols() > 0) {
    check_shape("initial_centers", view);
    std::vector<double> row(view.cols());
    for (int64_t i = 0; i < view.rows(); ++i) {
      convert_rows(view, i, 1, ElementType::float64, row.data());
      centers = hash_words({centers, hash_bytes(row.data(), 8 * row.size())});
    }
  }
  const auto word = [](auto value) { return static_cast<uint64_t>(value); };
  return hash_words({word(k), word(options.init), centers, word(options.candidates), word(options.n_init),
                     word(options.max_iter), std::bit_cast<uint64_t>(options.min_improvement),
                     std::bit_cast<uint64_t>(options.tol), options.seed, word(options.metric)});
}

Checkpoints::Checkpoints(Shard& shard, int64_t k, const KMeansOptions& options)
    : checkpoint_(options.checkpoint), saving_(shard.ranks().rank() == 0 && checkpoint_.save) {
  Ranks& ranks = shard.ranks();
  std::string bytes = ranks.rank() == 0 ? checkpoint_.saved : "";
  ranks.broadcast(bytes, 0);
  int64_t savers = saving_ ? 1 : 0;
  ranks.sum({&savers, 1});
  if (savers == 0 && bytes.empty()) return;

  options_hash_ = hash_options(k, options);
  uint64_t saved_options = 0, saved_data = 0;
  if (!bytes.empty()) {
    Reader reader{unwrap(bytes)};
    reader.word(saved_options);
    reader.word(saved_data);
    transfer(reader, saved_);
    if (saved_options != options_hash_)
      refuse("checkpoint", "it is from a fit with other options; repeat those, or delete it to start again");
  }
  data_hash_ = hash_data(shard);
  if (!bytes.empty() && saved_data != data_hash_) refuse("checkpoint", "it is from a fit of other data or weights");
  if (!suits(saved_, shard.dataset(), k, options)) throw_damaged();
  if (saving_) state_ = {saved_.start, saved_.best};
  last_save_ = std::chrono::steady_clock::now();
}

bool Checkpoints::due() const {
  return saving_ && std::chrono::duration<double>(std::chrono::steady_clock::now() - last_save_).count() >=
                        checkpoint_.every_seconds;
}

void Checkpoints::save(SeedingState state) {
  state_.seeding = std::move(state);
  write();
  state_.seeding = {};
}

void Checkpoints::offer(const LloydState& state) {
  if (saving_) state_.lloyd = state;
  if (due()) write();
}

void Checkpoints::finish_start(bool is_best, bool is_last) {
  ++state_.start;
  if (is_best) state_.best = std::move(state_.lloyd);
  state_.lloyd = {};
  if (due() || (saving_ && is_last)) write();
}

void Checkpoints::write() {
  Writer writer{std::string(kMagic)};
  writer.word(kVersion);
  writer.word(options_hash_);
  writer.word(data_hash_);
  transfer(writer, state_);
  writer.word(hash_bytes(writer.bytes.data(), writer.bytes.size()));
  const DefaultFloatModes modes;
  checkpoint_.save(writer.bytes);
  last_save_ = std::chrono::steady_clock::now();
}

}  // namespace nearkit::detail
