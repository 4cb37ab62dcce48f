#include "jobs/neighbors/within.h"

#include <cmath>

#include "data/memory.h"
#include "data/random.h"
#include "jobs/neighbors/radius_lists.h"
#include "runtime/host/resources.h"

namespace nearkit {
namespace detail {
namespace {

/// Pairs that are handed on in parts take this much at a time.
constexpr int64_t kPartBytes = 256 << 20;

/// Fewer pairs than this are soon found, so there is no need to foresee that they are too many, or to ask the system.
constexpr int64_t kFewPairs = 1 << 22;

/// A random sample of the pairs can show at once what filling the memory would take long to. Then it throws TooMany.
void foresee(const RadiusLists& lists, int64_t most_pairs) {
  const int64_t queries = lists.queries().rows(), rows = lists.base().rows();
  const double all = static_cast<double>(queries) * static_cast<double>(rows);
  // A share of the pairs too small for the sample to show cannot be foreseen.
  const double share = static_cast<double>(most_pairs) / all;
  if (most_pairs < kFewPairs || share >= 1) return;
  const auto sample = static_cast<int64_t>(std::clamp(64 / share, 1024.0, 32768.0));
  Random random(0, 0);
  NeighborLists::Scratch scratch;
  int64_t found = 0;
  for (int64_t i = 0; i < sample; ++i) {
    const int64_t query = scale_draw(random.next(), queries), row = scale_draw(random.next(), rows);
    if (lists.input().mask.allows(row)) found += std::ssize(lists.measure(query, row, zeros(1), scratch));
  }
  // Seven standard deviations fewer.
  const double sure = static_cast<double>(found) - 7 * std::sqrt(found),
               least = sure / static_cast<double>(sample) * all;
  if (least <= static_cast<double>(most_pairs)) return;
  throw RadiusLists::TooMany{found, static_cast<int64_t>(std::min(least, 0x1p56)), sample};
}

/// Searches for some of the queries, with the memory that the context has left.
class Attempt {
 public:
  Attempt(Context& context, const SearchInput& input, const RadiusSearch& search)
      : context_(context), input_(input), search_(search) {
    const Dataset& base = input.base.dataset;
    const int64_t queries = input.queries.rows(), lists = queries * RadiusLists::kQueryBytes;
    claim_memory(context, base, 0,
                 lists + context.workers() * NeighborLists::scratch_bytes(base.cols(), kMaxBlockRows));
    // The search may use what it could without a limit, but no more than half of what is left.
    const bool few = !search.take && static_cast<double>(queries) * static_cast<double>(base.rows()) < kFewPairs;
    const int64_t left = context.memory_limit() > 0 || few ? context.memory_left() : available_memory(1) / 4 * 3 + 1;
    room_ = left > 0 ? left - std::min(left / 2, context.optional_room()) : INT64_MAX;
    if (search.take) room_ = std::min(room_, std::max(kPartBytes, base.rows() * RadiusLists::kPairBytes));
    if (left > 0) context.cap_optional_memory(left - room_);
  }

  [[nodiscard]] int64_t most_pairs() const { return room_ / RadiusLists::kPairBytes; }

  /// Throws TooMany for more than most_pairs().
  WithinResult run(const Packing& prepared) {
    RadiusLists lists(context_, input_, search_.radius, most_pairs());
    const auto is_on_host = [&](const Dataset& rows) { return !context_.on_device(rows.raw.view().data()); };
    if (is_on_host(input_.base.dataset) && is_on_host(input_.queries)) foresee(lists, most_pairs());
    if (input_.mask.count() > 0) search_base(context_, lists, prepared, search_.methods);
    return lists.take(context_);
  }

  [[noreturn]] void refuse_pairs(const RadiusLists::TooMany& pairs) const {
    const int64_t limit = context_.memory_limit();
    const std::string found = pairs.sample > 0 ? text(pairs.found, " of a sample of ", pairs.sample,
                                                      " pairs were found within it, which makes over ", pairs.least)
                                               : text(counted(pairs.found, "pair"), " had been found within it");
    // Half of a higher limit goes to the pairs at least.
    Fault{ErrorKind::memory_limit, "radius", "", limit, limit + 2 * pairs.least * RadiusLists::kPairBytes}.raise(
        text("the radius ", search_.radius, " takes in too many pairs: ", found, ", and ",
             limit > 0 ? "the memory limit" : "the available memory", " leaves room for ", most_pairs()));
  }

 private:
  Context& context_;
  const SearchInput& input_;
  const RadiusSearch& search_;
  int64_t room_;
};

/// All the queries at once if their pairs fit, since only that can use a base's symmetry.
void search_in_parts(Context& context, const SearchInput& all, const Packing& prepared, const RadiusSearch& search) {
  const int64_t total = all.queries.rows();
  // The lists of a part should leave most of the memory to the pairs.
  int64_t most = context.memory_limit() > 0 ? context.memory_left() / 8 / RadiusLists::kQueryBytes : total;
  most = std::clamp<int64_t>(most, 1, total);
  for (int64_t begin = 0, count = most; begin < total;
       count = std::clamp<int64_t>(count, 1, std::max<int64_t>(std::min(most, total - begin), 1))) {
    if (count < total) context.report({"nearest", begin, total});
    Context inner(context, {.threads = context.workers(), .memory = context.memory_left(), .reports = count == total});
    const Dataset queries = all.queries.part(context.target(), begin, count);
    const SearchInput input{all.base, queries, all.mask, all.first_own ? std::optional(begin) : std::nullopt};
    Attempt attempt = within_limit(context.memory_limit(), [&] { return Attempt(inner, input, search); });
    int64_t pairs = 0;
    try {
      const WithinResult part = attempt.run(prepared);
      search.take(begin, part);
      begin += count;
      pairs = part.offsets.back();
    } catch (const RadiusLists::TooMany& too_many) {
      if (count == 1) attempt.refuse_pairs(too_many);
      pairs = 2 * too_many.least;
    }
    // The next part aims at half of the room.
    const double factor = static_cast<double>(attempt.most_pairs()) / 2 / static_cast<double>(pairs + 1);
    count = std::llround(static_cast<double>(count) * std::min(factor, 4.0));
  }
}

}  // namespace

void check_search(const MatrixView& base, Metric metric, const RadiusSearch& search) {
  if (std::isnan(search.radius) || (search.radius < 0 && metric != Metric::dot)) {
    refuse_value("radius", search.radius, "but must be ", metric == Metric::dot ? "a number" : "at least 0");
  }
  if (search.queries) check_query_width(base, *search.queries);
}

WithinResult within(Context& context, const SearchInput& input, const Packing& prepared, const RadiusSearch& search) {
  if (search.take) {
    search_in_parts(context, input, prepared, search);
    return {};
  }
  Attempt attempt(context, input, search);
  try {
    return attempt.run(prepared);
  } catch (const RadiusLists::TooMany& too_many) {
    attempt.refuse_pairs(too_many);
  }
}

WithinResult within(const MatrixView& base, Metric metric, const RadiusSearch& search, const Execution& execution) {
  Context context(execution, "nearest");
  check_search(base, metric, search);
  context.tune_for(shape_kind(search.queries.value_or(base).rows(), base.cols(), base.rows()));
  const Base checked = Base::of(context, base, metric, search.queries ? search.allowed : VectorView());
  return context.finish(within(context, CheckedInput(context, checked, search.queries, search.allowed), {}, search));
}

}  // namespace detail

WithinResult within(const MatrixView& base, const MatrixView& queries, double radius, const WithinOptions& options) {
  return detail::within(base, options.metric, {queries, radius, options.allowed}, options.execution);
}

WithinResult within(const MatrixView& base, std::nullopt_t queries, double radius, const WithinOptions& options) {
  return detail::within(base, options.metric, {queries, radius, options.allowed}, options.execution);
}

}  // namespace nearkit
