#include "jobs/kmeans/engines/device_iterations.h"

#include <cstring>
#include <map>

#include "data/memory.h"
#include "kernels/lists.h"

namespace nearkit::detail {
namespace {

using enum ElementType;
using kernels::LedgerEntry;

constexpr int64_t kFields = sizeof(LedgerEntry) / sizeof(double);

/// No cluster has had so many moves, so one that had them in the previous ledger counts as touched.
constexpr double kOtherMoves = -1;

/// What the problems share. Each array has an equal part for every one of them.
class Passes {
 public:
  Passes(DeviceDataset& rows, DeviceArray start, std::span<LloydState> all)
      : data(rows),
        states(all),
        k(all[0].centers.rows),
        cols(all[0].centers.cols),
        clusters(data, k),
        centers(std::move(start)),
        next(room(k * cols)),
        masses(room(k)),
        ledger(room(k * kFields)),
        previous(room(k * kFields)),
        lengths_(room(k)),
        points_(room(cols)),
        roundings_(room(1)) {
    data.chunks.fill(previous.all(), kOtherMoves);
    const std::vector<double>& point = states[0].tracker.point;
    point.empty() ? data.chunks.fill(points_.all(), 0) : points_.upload(point.data(), cols);
    upload_roundings();
  }

  [[nodiscard]] int64_t problems() const { return std::ssize(states); }
  [[nodiscard]] Array matrix(const DeviceArray& array) const {
    return array.matrix(problems() * k, array.size() / problems() / k);
  }

  /// Goes on to the next centers, if any problem has advanced, and labels the rows.
  void relabel() {
    settle_anchors();
    ++made;
    if (std::exchange(advanced, false)) {
      std::swap(centers, next);
      std::swap(ledger, previous);
    }
    windows_.clear();
    distances_ = {};
    totals = clusters.relabel(matrix(centers), [&](const Array& sums) {
      find_next_centers();
      keep_ledger(sums);
    });
  }

  /// For a problem whose inputs have not changed, it finds the same.
  void keep_ledger_again() {
    windows_.clear();
    totals = clusters.totals([&](const Array& sums) { keep_ledger(sums); });
  }

  /// Each of `anchors` takes the next center of its heaviest cluster for its point.
  void settle_anchors() {
    if (anchors.empty()) return;
    std::vector<int32_t> heaviest(problems(), -1);
    for (const auto& [problem, inertia] : anchors) {
      const std::vector<double> own = read<double>(masses, problem);
      heaviest[problem] = static_cast<int32_t>(problem * k + (std::ranges::max_element(own) - own.begin()));
    }
    Kernel<kernels::PickRows>(data.chunks.target(), float64)(
        {matrix(next), DeviceArray(data.chunks.queue(), heaviest).all(), points_.matrix(problems(), cols)});
    for (const auto& [problem, inertia] : anchors) states[problem].tracker.set_point(read<double>(points_, problem));
    upload_roundings();
    keep_ledger_again();
    for (const auto& [problem, inertia] : std::exchange(anchors, {})) {
      states[problem].tracker.anchor(inertia, {totals[problem].gain, totals[problem].gain_error});
    }
  }

  /// A problem's part. Where the parts are small, those that follow come with it, to be read without a wait.
  template <class T>
  std::vector<T> read(const DeviceArray& array, int64_t problem) {
    const int64_t size = array.size() / problems(), bytes = size * element_size(array.type());
    std::vector<T> values(bytes / sizeof(T));
    const int64_t count = std::clamp<int64_t>(Channel::kDownloadBytes / bytes, 1, problems() - problem);
    auto& [first, window] = windows_[&array];
    if (problem < first || (problem - first) * bytes >= std::ssize(window)) {
      first = problem;
      window.resize(count * bytes);
      array.download(window.data(), count * size, problem * size);
    }
    std::memcpy(values.data(), &window[(problem - first) * bytes], bytes);
    return values;
  }

  /// Of a stack's rows to their centers.
  const DeviceArray& distances() {
    if (distances_.size() == 0) distances_ = clusters.distances(matrix(centers));
    return distances_;
  }

  DeviceDataset& data;
  std::span<LloydState> states;
  int64_t k, cols, made = 0;
  bool advanced = false;
  DeviceClusters clusters;
  DeviceArray centers, next, masses, ledger, previous;
  std::vector<kernels::LedgerTotals> totals;
  std::map<int64_t, double> anchors;  // The problems that have asked for one, and their inertias.

 private:
  [[nodiscard]] DeviceArray room(int64_t each) const { return {data.chunks.queue(), float64, problems() * each}; }

  void upload_roundings() const {
    std::vector<double> each(problems());
    std::ranges::transform(states, each.begin(), [](const LloydState& state) { return state.tracker.rounding(); });
    roundings_.upload(each.data(), problems());
  }

  void find_next_centers() {
    const DeviceSums& sums = clusters.sums();
    Kernel<kernels::NextCenters>(data.chunks.target(), int64, data.host.metric == Metric::cosine ? "cosine" : "")(
        {.sums = sums.sums(),
         .units = sums.units(),
         .weight_units = sums.weight_units(),
         .centers = matrix(centers),
         .weighted = int32_t{data.weights.given()},
         .factor = 1 / sums.factor(),
         .least_length = kLeastLength,
         .masses = masses.all(),
         .lengths = lengths_.all(),
         .next = matrix(next)});
  }

  void keep_ledger(const Array& sums) {
    Kernel<kernels::KeepLedger>(data.chunks.target(), float64,
                                order_variant(cols))({.sums = clusters.sums().sums(),
                                                      .masses = masses.all(),
                                                      .next = matrix(next),
                                                      .centers = matrix(centers),
                                                      .points = points_.matrix(problems(), cols),
                                                      .previous = matrix(previous),
                                                      .roundings = roundings_.all(),
                                                      .cosine = int32_t{data.host.metric == Metric::cosine},
                                                      .ledger = matrix(ledger),
                                                      .totals = sums});
  }

  DeviceArray lengths_, points_, roundings_, distances_;
  std::map<const DeviceArray*, std::pair<int64_t, std::vector<std::byte>>> windows_;  // Each from that problem on.
};

/// The passes over a single problem's rows stay on the device. Those for one problem of a stack would each be launches
/// of their own, so the host makes them, from what it reads for many at once.
class DeviceIterations final : public Iterations {
 public:
  DeviceIterations(std::shared_ptr<Passes> passes, int64_t problem)
      : passes_(std::move(passes)),
        problem_(problem),
        k_(passes_->k),
        state_(passes_->states[problem]),
        dataset_(passes_->data.problems()[problem]) {}

  Changes relabel() override {
    if (made_++ == passes_->made) passes_->relabel();
    if (made_ == 1 && !state_.scores.empty()) resume();
    return {static_cast<int64_t>(totals().touched), static_cast<int64_t>(totals().empty)};
  }

  void complete_state() override {
    state_.centers = centers();
    state_.touched.clear();
    for (int64_t label = 0; const LedgerEntry& entry : entries(passes_->ledger)) {
      if (entry.terms.touched != 0) state_.touched.push_back(label);
      ++label;
    }
    if (state_.tracker.point.empty()) return;
    state_.tracker.masses.clear();
    state_.tracker.between.clear();
    for (const LedgerEntry& entry : entries(passes_->previous)) {
      state_.tracker.masses.push_back(entry.mass);
      state_.tracker.between.push_back(entry.between);
    }
  }

  std::optional<double> estimate() override {
    if (state_.tracker.point.empty()) return std::nullopt;
    return state_.tracker.estimate({totals().change, totals().change_error}, {totals().gain, totals().gain_error});
  }

  void anchor(double inertia) override {
    passes_->anchors[problem_] = inertia;
    if (is_single()) passes_->settle_anchors();
  }

  ExactSum inertia() override {
    if (is_single()) return passes_->clusters.inertia(passes_->matrix(passes_->centers));
    const std::vector<double> distances = passes_->read<double>(passes_->distances(), problem_);
    ExactSum sum;
    Storage<double> weights;
    for (int64_t index = 0; index * kMaxBlockRows < dataset_.rows(); ++index) {
      const Block block = block_at(index, dataset_.rows(), kMaxBlockRows);
      sum.add(context().target(), dataset_, block, &distances[block.begin], weights);
    }
    return sum;
  }

  FarRows farthest(int64_t count) override {
    if (is_single()) return passes_->clusters.farthest(passes_->matrix(passes_->centers), count);
    Context host(context(), {.host_only = true});
    const Dataset rows = dataset_.collapsed(host.target(), host.on_host(dataset_.raw.view()), nullptr);
    return farthest_rows(host, rows, centers(), labels().data(), count);
  }

  double advance(const Matrix<double>& points) override {
    passes_->advanced = true;
    if (points.rows == 0) return totals().squared_shift;
    passes_->settle_anchors();
    const std::vector<double> masses = passes_->read<double>(passes_->masses, problem_);
    for (int64_t label = 0, moved = 0; moved < points.rows; ++label) {
      if (masses[label] != 0) continue;
      const int64_t cluster = problem_ * k_ + label;
      passes_->next.upload(&points(moved++, 0), points.cols, cluster * points.cols);
      passes_->previous.upload(&kOtherMoves, 1,
                               cluster * kFields + int64_t{offsetof(LedgerEntry, moves) / sizeof(double)});
    }
    passes_->keep_ledger_again();
    return totals().squared_shift;
  }

  void finish(KMeansResult& result) override {
    for (const LedgerEntry& entry : entries(passes_->ledger)) result.counts.push_back(static_cast<int64_t>(entry.rows));
    result.labels = labels();
    result.centers = centers();
  }

 private:
  [[nodiscard]] bool is_single() const { return passes_->data.stack == nullptr; }
  [[nodiscard]] Context& context() const { return passes_->data.chunks.context(); }
  [[nodiscard]] const kernels::LedgerTotals& totals() const { return passes_->totals[problem_]; }

  std::vector<LedgerEntry> entries(const DeviceArray& ledger) { return passes_->read<LedgerEntry>(ledger, problem_); }
  Matrix<double> centers() { return {k_, passes_->cols, passes_->read<double>(passes_->centers, problem_)}; }

  std::vector<int32_t> labels() {
    if (is_single()) return passes_->clusters.labels();
    std::vector<int32_t> own = passes_->read<int32_t>(passes_->clusters.first_labels(), problem_);
    own.resize(dataset_.rows());
    for (int32_t& label : own) label -= static_cast<int32_t>(problem_ * k_);
    return own;
  }

  /// Makes up the previous ledger from the state.
  void resume() {
    std::vector<LedgerEntry> earlier = entries(passes_->ledger);
    for (const int64_t label : state_.touched) earlier[label].moves = kOtherMoves;
    for (int64_t label = 0; !state_.tracker.point.empty() && label < k_; ++label) {
      earlier[label].mass = state_.tracker.masses[label];
      earlier[label].between = state_.tracker.between[label];
    }
    passes_->previous.upload(earlier.data(), k_ * kFields);
    passes_->keep_ledger_again();
  }

  std::shared_ptr<Passes> passes_;
  int64_t problem_, k_, made_ = 0;
  LloydState& state_;
  const Dataset& dataset_;
};

}  // namespace

std::vector<std::unique_ptr<Iterations>> device_iterations(DeviceDataset& data, DeviceArray centers,
                                                           std::span<LloydState> states) {
  const auto passes = std::make_shared<Passes>(data, std::move(centers), states);
  std::vector<std::unique_ptr<Iterations>> all(states.size());
  for (int64_t problem = 0; problem < std::ssize(all); ++problem) {
    all[problem] = std::make_unique<DeviceIterations>(passes, problem);
  }
  return all;
}

Footprint iterations_footprint(int64_t cols, int64_t k, int64_t limbs, int64_t problems) {
  // Under cosine, the means are a temporary.
  const int64_t each = center_bytes(3, k, cols) + (cols + 2 + 2 * k * (kFields + 1)) * kBytes<double>;
  return DeviceClusters::footprint(cols, k, limbs, problems) + Footprint{.fixed = problems * each};
}

}  // namespace nearkit::detail
