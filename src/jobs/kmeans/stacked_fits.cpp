#include "jobs/kmeans/stacked_fits.h"

#include <bit>
#include <list>
#include <numeric>

#include "jobs/kmeans/engines/device_iterations.h"
#include "jobs/kmeans/many_fits.h"
#include "jobs/kmeans/options.h"

namespace nearkit::detail {
namespace {

/// The problems of a stack have the same kernels and numbers of limbs. Their sizes are within a factor of 2, and their
/// magnitudes near enough for one scale to serve them all.
auto kind_of(const Dataset& problem) {
  const Summands summands = summands_of(problem);
  const Limbs limbs = summands.limbs();
  return std::tuple(problem.raw.type(), problem.weights.given(), limbs.count(), limbs.shift,
                    summands.weight_limbs().count(), std::bit_width(static_cast<uint64_t>(problem.rows() - 1) / 64),
                    (problem.range.top() + 16) >> 5);
}

class Stacker {
 public:
  Stacker(Context& context, std::span<const Dataset> problems, int64_t k, int64_t room,
          const std::function<KMeansOptions(int64_t)>& options_of)
      : context_(context), problems_(problems), k_(k), room_(room), options_of_(options_of) {}

  /// How many of the first of these fit on the device at once.
  [[nodiscard]] int64_t count_fitting(std::span<const int64_t> members) const {
    std::vector<Dataset> datasets;
    for (const int64_t i : members) datasets.push_back(problems_[i]);
    int64_t count = std::ssize(members);
    for (; count > 1; count = ceil_div(count, 2)) {
      const Stack stack(context_, std::span(datasets).first(count));
      if (DeviceDataset::holds(context_, stack, k_, methods_, footprint(stack))) break;
    }
    return count;
  }

  /// Returns their fits from one start.
  std::vector<KMeansResult> fit(std::span<const int64_t> members, int64_t start) const {
    std::vector<FitStart> starts = begin(members, start);
    std::vector<Dataset> datasets;
    std::vector<LloydState> states;
    Matrix<double> centers{std::ssize(members) * k_, problems_[0].cols()};
    for (FitStart& one : starts) {
      centers.values.insert(centers.values.end(), one.centers.values.begin(), one.centers.values.end());
      datasets.push_back(one.dataset);
      states.push_back({.centers = std::move(one.centers)});
    }
    const Stack stack(context_, datasets);
    DeviceDataset data(context_, stack.whole(), k_, methods_, footprint(stack), nullptr, &stack);
    data.frame_like_centers(centers);
    const auto iterations = device_iterations(data, {data.chunks.queue(), centers.values}, states);

    std::vector<KMeansResult> fits(members.size());
    const auto step_ends = [&](size_t at) {
      std::optional<KMeansResult> done;
      naming_problem(members[at], [&] {
        done = lloyd_step(datasets[at], starts[at].weight, *iterations[at], states[at], starts[at].rule);
      });
      if (done) fits[at] = std::move(*done);
      return done.has_value();
    };
    std::list<size_t> running(members.size());
    std::iota(running.begin(), running.end(), 0);
    for (int iteration = 0; !running.empty(); ++iteration) {
      context_.report({"iterating", iteration, starts[0].rule.max_iter});
      running.remove_if(step_ends);
    }
    return fits;
  }

 private:
  [[nodiscard]] Footprint footprint(const Stack& stack) const {
    const Dataset& first = stack.problems[0];
    return iterations_footprint(first.cols(), k_, summands_of(first).most_limbs(), std::ssize(stack.problems));
  }

  [[nodiscard]] std::vector<FitStart> begin(std::span<const int64_t> members, int64_t start) const {
    std::vector<FitSize> sizes;
    bool small = true;
    for (const int64_t i : members) {
      const Dataset& problem = problems_[i];
      sizes.push_back({problem.rows(), problem.cols(), k_, 4 * least_fit_bytes(problem, problem.rows(), k_, 1)});
      small &= is_small_problem(problem.raw.view());
    }
    Context where(context_, {.threads = context_.workers(), .memory = context_.memory_limit(), .host_only = small});
    std::vector<std::optional<FitStart>> found(members.size());
    fit_many(where, "seeding", sizes, room_, [&](int64_t at, const Allowance& allowance, int) {
      Context inner(where, allowance);
      const int64_t i = members[at];
      naming_problem(i, [&] { found[at] = begin_fit(inner, problems_[i], k_, options_of_(i), start); });
    });
    std::vector<FitStart> starts;
    for (std::optional<FitStart>& one : found) {
      if (one) starts.push_back(std::move(*one));
    }
    return starts;
  }

  Context& context_;
  std::span<const Dataset> problems_;
  int64_t k_, room_;
  const std::function<KMeansOptions(int64_t)>& options_of_;
  Methods methods_ = Methods::from_environment();
};

}  // namespace

void naming_problem(int64_t i, const std::function<void()>& work) {
  try {
    work();
  } catch (const InvalidInput& error) {
    if (error.kind() == ErrorKind::memory_limit) throw;
    Fault::of(error).raise(text("problem ", i, ": ", error.what()));
  }
}

bool is_small_problem(const MatrixView& rows) { return rows.rows() * rows.cols() <= 1 << 18; }

std::vector<int64_t> fit_stacks(Context& context, std::span<const Dataset> problems, int64_t k, int64_t room,
                                const std::function<KMeansOptions(int64_t)>& options_of,
                                const std::function<void(int64_t, KMeansResult)>& keep) {
  std::vector<int64_t> rest;
  std::map<decltype(kind_of(problems[0])), std::vector<int64_t>> kinds;
  for (int64_t i = 0; i < std::ssize(problems); ++i) {
    const KMeansOptions options = options_of(i);
    // Such a fit may be made twice, or warns that it makes fewer starts.
    const bool alone = (options.tol > 0 && problems[i].weights.given()) || count_starts(options) != options.n_init;
    (alone ? rest : kinds[kind_of(problems[i])]).push_back(i);
  }

  const Stacker stacker(context, problems, k, room, options_of);
  for (const auto& [kind, all] : kinds) {
    for (std::span<const int64_t> left = all; !left.empty();) {
      const std::span members = left.first(stacker.count_fitting(left));
      left = left.subspan(members.size());
      if (members.size() == 1) {
        rest.push_back(members[0]);
        continue;
      }
      std::vector<KMeansResult> best = stacker.fit(members, 0);
      for (int64_t start = 1; start < options_of(members[0]).n_init; ++start) {
        for (size_t at = 0; KMeansResult& fit : stacker.fit(members, start)) {
          if (fit.inertia < best[at].inertia) best[at] = std::move(fit);
          ++at;
        }
      }
      for (size_t at = 0; at < members.size(); ++at) keep(members[at], std::move(best[at]));
    }
  }
  return rest;
}

}  // namespace nearkit::detail
