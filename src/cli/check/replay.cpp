// `nearkit check` on saved cases.
#include <algorithm>
#include <cmath>
#include <iomanip>

#include "check/plain_interpolation.h"
#include "cli/interpolate/job.h"
#include "cli/interpolate/map_picture.h"
#include "files/naming.h"
#include "io/image/image.h"

namespace nearkit::cli {
namespace {

constexpr double kTolerance = 1e-6;
constexpr size_t kShown = 5;
constexpr io::Color kSame{215, 215, 215}, kDifferent{220, 30, 30};

struct Run {
  std::string target;
  double seconds = 0;
  int64_t differing = 0;
  std::vector<std::string> first{};
};

/// The points that have all their values.
check::PlainInputs plain_inputs(const InterpolationJob& job) {
  const Matrix<double> points = in_float64(job.points), values = in_float64(job.values);
  check::PlainInputs inputs{{0, points.cols}, {0, values.cols}, {}};
  for (int64_t row = 0; row < points.rows; ++row) {
    const std::span own(&values(row, 0), values.cols);
    if (std::ranges::any_of(own, [](double value) { return std::isnan(value); })) continue;
    inputs.points.values.insert(inputs.points.values.end(), &points(row, 0), &points(row, 0) + points.cols);
    inputs.values.values.insert(inputs.values.values.end(), own.begin(), own.end());
    inputs.values.rows = ++inputs.points.rows;
    if (!job.votes()) continue;
    inputs.classes.push_back(job.values.type() == ElementType::int64
                                 ? static_cast<const int64_t*>(job.values.data())[row]
                                 : static_cast<int64_t>(own[0]));
  }
  return inputs;
}

/// One case, and what each target makes of it.
class Replay {
 public:
  Replay(InterpolationJob job, const Execution& execution, const std::vector<std::string>& targets)
      : job_(std::move(job)) {
    for (const std::string& target : targets) {
      job_.options.execution = execution;
      job_.options.execution.target = target;
      const Stopwatch stopwatch;
      const InterpolateResult result = job_.grid ? interpolate(job_.points, job_.values, *job_.grid, job_.options)
                                                 : interpolate(job_.points, job_.values, job_.queries, job_.options);
      Run run{result.target, stopwatch.seconds()};
      // The library goes first, since it checks the input.
      if (runs.empty()) run_reference(result, execution);
      for (int64_t query = 0; query < queries_.rows; ++query) compare(result, query, run);
      runs.push_back(std::move(run));
    }
  }

  [[nodiscard]] int64_t queries() const { return queries_.rows; }
  [[nodiscard]] io::Image picture() const;

  std::vector<Run> runs;  ///< The reference is first.

 private:
  void run_reference(const InterpolateResult& first, const Execution& execution) {
    check::PlainInputs inputs = plain_inputs(job_);
    inputs.no_class = first.no_class;
    for (int64_t col = 0; col < inputs.values.cols; ++col) {
      io::Interval range = io::Interval::empty();
      for (int64_t row = 0; row < inputs.values.rows; ++row) range.include(inputs.values(row, col));
      const auto [low, high] = range;
      // Where the values differ only in their last bits, so may the means.
      tolerances_.push_back(kTolerance * (high - low) + 0x1p-51 * std::max(high, -low));
    }
    bounds_ = first.bounds;
    queries_ = job_.grid ? check::cell_centers(job_.grid->width, job_.grid->height, bounds_) : in_float64(job_.queries);
    differs_.assign(queries_.rows, false);
    const Execution plain{.threads = execution.threads, .target = "auto"};
    detail::Context context(plain, "check");
    const Stopwatch stopwatch;
    expected_ = check::plain_interpolation(context, inputs, queries_, job_.options);
    runs.push_back({"reference", stopwatch.seconds()});
  }

  void compare(const InterpolateResult& result, int64_t query, Run& run) {
    const auto note = [&](const auto& found, const auto& expected) {
      ++run.differing;
      differs_[query] = true;
      if (run.first.size() == kShown) return;
      const std::string place = job_.grid
                                    ? text("row ", query / job_.grid->width, ", column ", query % job_.grid->width)
                                    : text("query ", query);
      run.first.push_back(text(std::setprecision(17), place, " is ", found, ", not ", expected));
    };
    if (job_.votes() && result.classes[query] != expected_.classes[query]) {
      note(result.classes[query], expected_.classes[query]);
    }
    for (int64_t col = 0; col < expected_.values.cols; ++col) {
      const double found = result.values(query, col), expected = expected_.values(query, col);
      const bool agree = std::abs(found - expected) <= tolerances_[col] || (std::isnan(found) && std::isnan(expected));
      if (!agree) return note(found, expected);
    }
  }

  InterpolationJob job_;
  Bounds bounds_;
  Matrix<double> queries_;
  InterpolateResult expected_;
  std::vector<double> tolerances_;
  std::vector<bool> differs_;
};

/// A list is drawn by its first two coordinates.
io::Image Replay::picture() const {
  const auto place = [&](int64_t query) {
    return io::Point{queries_(query, 0), queries_.cols > 1 ? queries_(query, 1) : 0};
  };
  Grid grid = job_.grid.value_or(Grid{480, 480});
  Bounds b = job_.grid || queries_.rows == 0 ? bounds_ : Bounds{HUGE_VAL, HUGE_VAL, -HUGE_VAL, -HUGE_VAL};
  for (int64_t query = 0; !job_.grid && query < queries_.rows; ++query) {
    const auto [x, y] = place(query);
    b = {std::min(b.xmin, x), std::min(b.ymin, y), std::max(b.xmax, x), std::max(b.ymax, y)};
  }
  const auto differing = std::count(differs_.begin(), differs_.end(), true);
  const Legend legend{
      "", {}, {{kSame, text(queries_.rows - differing, " agree")}, {kDifferent, text(differing, " differ")}}};
  MapPicture map(grid.width, grid.height, b, legend, MapPicture::step_for(grid.width, grid.height, 1 << 22));
  for (const bool different : {false, true}) {
    for (int64_t query = 0; query < queries_.rows; ++query) {
      if (differs_[query] != different) continue;
      if (job_.grid) map.paint(query % grid.width, query / grid.width, different ? kDifferent : kSame);
      if (!job_.grid || different) map.mark(place(query), different ? kDifferent : kSame);
    }
  }
  return map.image();
}

}  // namespace

void replay(const std::vector<std::string>& cases, const std::string& diff, const CommonOptions& common,
            bool one_target) {
  if (!diff.empty() && cases.size() != 1) throw UsageError("--diff draws one saved case; give exactly one");
  require_extension(diff, ".png");
  std::map<std::string, std::string> inputs;
  for (const std::string& path : cases) inputs.emplace(text("case ", inputs.size()), path);
  Files files(inputs, common);
  std::optional<Replay> last;
  files.add_writer(diff, [&](io::Sink& sink) { io::write_png(sink, last->picture()); });

  const Stopwatch stopwatch;
  Report report = detail::Context(common.execution, "check").finish(Report{});
  std::vector<std::string> names{report.target};
  if (!one_target) {
    report.target = "all";
    names.clear();
    for (const TargetInfo& target : targets()) {
      if (target.available) names.push_back(target.name);
    }
  }

  int64_t mismatches = 0;
  std::string failure;
  for (const std::string& path : cases) {
    InterpolationJob job = read_case(path, io::limit_of(common.execution.memory));
    io::naming_errors(path, [&] { last.emplace(std::move(job), common.execution, names); });
    TextTable table{{"  target", "seconds", "differing"}};
    std::string differences;
    for (const Run& run : last->runs) {
      const bool is_reference = &run == last->runs.data();
      table.push_back({"  " + run.target, decimals(run.seconds, 4), is_reference ? "-" : text(run.differing)});
      for (const std::string& difference : run.first) differences += text("  on ", run.target, ", ", difference, "\n");
      const std::string first = run.first.empty() ? "" : run.first[0];
      report.list("cases").push_back({{"case", path},
                                      {"target", run.target},
                                      {"compared", is_reference ? 0 : last->queries()},
                                      {"mismatches", run.differing},
                                      {"first_mismatch", first},
                                      {"seconds", run.seconds}});
      if (mismatches == 0 && run.differing > 0) failure = text(path, ": on ", run.target, ", ", first);
      mismatches += run.differing;
    }
    report.summary += text(path, ": ", last->queries(), " cells\n", aligned(table), differences);
  }
  report.seconds = stopwatch.seconds();
  report.fields.emplace_back("mismatches", mismatches);
  files.commit(report);
  if (mismatches > 0) throw Error(failure);
}

}  // namespace nearkit::cli
