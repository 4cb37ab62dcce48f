// The prepared kernels on one thread, beside the plain calls and a plain loop.
#include <memory>
#include <random>

#include "check/setup.h"
#include "measure.h"
#include "nearkit/nearkit.h"
#include "plain_loop.h"

namespace nearkit::bench {
namespace {

using check::Shape;
using check::Tally;

/// Noise. Small calls take other rows each time, so that the processor cannot learn their branches.
template <class T>
struct Stream {
  Shape shape;
  int64_t batches = std::max<int64_t>(256 / shape.rows, 1), batch = 0;
  Matrix<T> rows{shape.rows * batches, shape.cols}, centers{shape.centers, shape.cols};
  std::vector<int32_t> labels = std::vector<int32_t>(shape.rows);

  explicit Stream(const Shape& size) : shape(size) {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    for (Matrix<T>* matrix : {&rows, &centers}) {
      matrix->values.resize(matrix->rows * matrix->cols);
      for (T& value : matrix->values) value = std::is_integral_v<T> ? static_cast<T>(random()) : normal(random);
    }
  }

  [[nodiscard]] MatrixView current() const { return {&rows(batch * shape.rows, 0), shape.rows, shape.cols}; }
  MatrixView next() {
    if (++batch == batches) batch = 0;
    return current();
  }

  /// Of some of the last labels.
  [[nodiscard]] Tally check() const {
    Tally tally;
    for (int64_t row = 0; row < shape.rows; row += 1 + shape.rows / 1000) {
      std::pair<double, int64_t> best{INFINITY, 0};
      for (int64_t center = 0; center < shape.centers; ++center) {
        double sum = 0;
        for (int64_t col = 0; col < shape.cols; ++col) {
          const double difference = static_cast<double>(rows(batch * shape.rows + row, col)) - centers(center, col);
          sum += difference * difference;
        }
        best = std::min(best, {sum, center});
      }
      tally.same_integer(labels[row], best.second, "labels", row);
    }
    return tally;
  }
};

/// make(stream) returns the call, which labels the stream's next rows.
template <class T>
void add(const std::string& way, const Shape& shape, const auto& make) {
  constexpr bool kBytes = std::is_integral_v<T>;
  add_benchmark("prepared/" + way + (kBytes ? "/uint8/" : "/float32/") + shape.name(), [=] {
    const auto stream = std::make_shared<Stream<T>>(shape);
    const check::Unit unit = kBytes ? check::Unit::int8_operations : check::Unit::float32_operations;
    return Job{make(*stream), [=] { return stream->check(); }, {unit, 2 * shape.rows * shape.cols * shape.centers}};
  });
}

template <class T>
void add_labelling(const Shape& shape) {
  add<T>("assigner", shape, [](Stream<T>& s) {
    return [&s, assigner = std::make_shared<Assigner>(s.centers)] { assigner->run(s.next(), s.labels); };
  });
  add<T>("assign", shape, [](Stream<T>& s) {
    return [&s] { s.labels = assign(s.next(), s.centers, {.execution = {.threads = 1}}).labels; };
  });
}

void add_searching(const Shape& shape) {
  add<float>("searcher", shape, [](Stream<float>& s) {
    return [&s, searcher = std::make_shared<Searcher>(SearchIndex(s.centers)),
            found = std::vector<int64_t>(s.shape.rows)]() mutable {
      searcher->run(s.next(), found);
      std::ranges::copy(found, s.labels.begin());
    };
  });
  add<float>("plain_loop", shape, [](Stream<float>& s) {
    return [&s] {
      plain_argmin(static_cast<const float*>(s.next().data()), s.shape.rows, s.centers.values.data(), s.shape.centers,
                   s.shape.cols, s.labels.data());
    };
  });
}

}  // namespace

void add_prepared_benchmarks() {
  constexpr int64_t kFrame = 1920 * 1080;
  for (const int64_t colors : {64, 256}) add_labelling<uint8_t>({kFrame, 3, colors});
  for (const Shape& shape :
       {Shape{1, 128, 16}, Shape{20'000, 128, 16}, Shape{1, 128, 1024}, Shape{16, 128, 1024}, Shape{16, 8, 8}}) {
    add_labelling<float>(shape);
    add_searching(shape);
  }
  // Large batches, where preparing must cost no speed.
  add_labelling<uint8_t>({20'000, 128, 256});
  for (const Shape& shape : {Shape{100'000, 8, 64}, Shape{20'000, 128, 1024}}) {
    add_labelling<float>(shape);
  }
}

}  // namespace nearkit::bench
