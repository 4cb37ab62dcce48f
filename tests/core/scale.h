// Rows behind a source, ranks that are threads, and seeded options to try them with.
#pragma once

#include <barrier>
#include <cstring>
#include <mutex>
#include <thread>

#include "fixture.h"
#include "jobs/kmeans/kmeans.h"

namespace nearkit::test {

class ViewSource : public RowSource {
 public:
  explicit ViewSource(const MatrixView& view) : view_(view) {}

  [[nodiscard]] int64_t rows() const override { return view_.rows(); }
  [[nodiscard]] int64_t cols() const override { return view_.cols(); }
  [[nodiscard]] ElementType type() const override { return view_.type(); }

  void read(int64_t first, int64_t count, void* out) override {
    if (first < 0 || count < 1 || first + count > rows()) throw std::logic_error("a read is out of range");
    const int64_t size = element_size(type()), run = view_.col_stride_bytes() == size ? cols() : 1;
    for (int64_t row = first; row < first + count; ++row) {
      const char* values = static_cast<const char*>(view_.data()) + row * view_.row_stride_bytes();
      for (int64_t col = 0; col < cols(); col += run) {
        std::memcpy(static_cast<char*>(out) + ((row - first) * cols() + col) * size,
                    values + col * view_.col_stride_bytes(), run * size);
      }
    }
    rows_read += count;
    ++reads;
  }

  int64_t rows_read = 0, reads = 0;

 private:
  MatrixView view_;
};

/// Runs `work` within Ranks::together on a thread for each rank. Returns each one's exception, or null.
class ThreadRanks final : public detail::Ranks {
 public:
  static std::vector<std::exception_ptr> run(int size, const std::function<void(ThreadRanks&)>& work) {
    Meeting meeting{std::barrier<>(size), std::vector<std::span<int64_t>>(size)};
    std::vector<std::exception_ptr> errors(size);
    std::vector<std::jthread> threads;
    threads.reserve(size);
    for (int rank = 0; rank < size; ++rank) {
      threads.emplace_back([&, rank] {
        ThreadRanks ranks(meeting, rank, size);
        try {
          ranks.together([&] { work(ranks); });
        } catch (...) {
          errors[rank] = std::current_exception();
        }
      });
    }
    threads.clear();
    return errors;
  }

  int64_t words_sent = 0;

 private:
  struct Meeting {
    std::barrier<> barrier;
    std::vector<std::span<int64_t>> words;
  };

  ThreadRanks(Meeting& meeting, int rank, int size) : meeting_(meeting) { set_place(rank, size, size); }

  void add_up(std::span<int64_t> words) override {
    words_sent += std::ssize(words);
    meeting_.words[rank()] = words;
    meeting_.barrier.arrive_and_wait();
    std::vector<int64_t> sum(words.size());
    for (const std::span<int64_t> other : meeting_.words) {
      if (other.size() != words.size()) std::abort();  // The ranks are out of step, and would hang.
      for (size_t i = 0; i < sum.size(); ++i) sum[i] += other[i];
    }
    meeting_.barrier.arrive_and_wait();
    std::ranges::copy(sum, words.begin());
  }

  Meeting& meeting_;
};

/// Seeded options for a problem: every kind of start, several starts, and every stopping rule.
inline KMeansOptions options_for(const Problem& problem, Dice& dice) {
  KMeansOptions options{.init = dice.between(0, 3) == 0 ? Init::random : Init::kmeans_plusplus,
                        .candidates = dice.one_of({0, 0, 1, 32}),
                        .n_init = dice.one_of({1, 1, 3}),
                        .max_iter = dice.one_of({0, 3, 12}),
                        .min_improvement = dice.one_of({0.0, 1e-4, 1e-2}),
                        .tol = dice.one_of({0.0, 0.0, 1e-2}),
                        .seed = static_cast<uint64_t>(dice.between(0, 1000)),
                        .metric = problem.metric,
                        .execution = {.threads = problem.threads}};
  if (dice.between(0, 2) == 0) options.initial_centers = problem.centers;
  if (!problem.weights.empty()) options.weights = problem.weights;
  return options;
}

/// The fit of ranks that hold the rows between these cuts, with all their labels. Odd ranks stream if `chunk_rows`.
inline KMeansResult fit_on_ranks(const MatrixView& data, const std::vector<int64_t>& cuts, int64_t k,
                                 const KMeansOptions& options, int64_t chunk_rows = 0) {
  std::vector<KMeansResult> fits(cuts.size() - 1);
  const auto errors = ThreadRanks::run(static_cast<int>(fits.size()), [&](ThreadRanks& ranks) {
    const int64_t first = cuts[ranks.rank()], count = cuts[ranks.rank() + 1] - first;
    const MatrixView rows = count > 0 ? detail::row_range(data, first, count) : MatrixView();
    KMeansOptions own = options;
    own.weights = {};
    if (options.weights.size() > 0 && count > 0) {
      own.weights = {static_cast<const double*>(options.weights.column().data()) + first, count};
    }
    ViewSource source(rows);
    const bool streams = chunk_rows > 0 && ranks.rank() % 2 == 1;
    fits[ranks.rank()] = detail::kmeans(ranks, streams ? detail::FitInput(source, chunk_rows) : rows, k, own);
  });
  if (errors[0]) std::rethrow_exception(errors[0]);
  KMeansResult all = fits[0];
  for (size_t rank = 1; rank < fits.size(); ++rank) {
    const KMeansResult& fit = fits[rank];
    EXPECT_TRUE(fit.centers == all.centers && fit.scores == all.scores && fit.counts == all.counts) << "rank " << rank;
    all.labels.insert(all.labels.end(), fit.labels.begin(), fit.labels.end());
  }
  return all;
}

}  // namespace nearkit::test
