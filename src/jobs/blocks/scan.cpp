#include "jobs/blocks/scan.h"

#include <atomic>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include "data/checks.h"
#include "data/convert.h"
#include "runtime/fault.h"

namespace nearkit {
namespace detail {
namespace {

/// The blocks in one task, whose second pass finds its values in cache.
constexpr int64_t kTaskBlocks = 16, kTaskValues = kTaskBlocks * kScanBlock;

int64_t add(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b)); }
double add(double a, double b) { return a + b; }

[[noreturn]] void overflow(int64_t row, std::string_view type) {
  Fault{.place = {"values", row}}.raise(text("values: the sum overflows ", type, " at row ", row));
}

void check_block(const MatrixView&, int64_t begin, int64_t count, const int64_t* values, int64_t sum, const int64_t*) {
  for (int64_t i = 0; i < count; ++i) {
    if (__builtin_add_overflow(sum, values[i], &sum)) overflow(begin + i, "int64");
  }
}

void check_block(const MatrixView& view, int64_t begin, int64_t count, const double*, double, const double* sums) {
  check_magnitudes("values", view, begin, count, std::numeric_limits<double>::max());
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(sums[i])) overflow(begin + i, "float64");
  }
}

template <class T>
class ParallelScan {
 public:
  ParallelScan(Context& context, const MatrixView& view, std::span<T> out)
      : context_(context),
        view_(view),
        rows_(view, element_type_of<T>()),
        out_(out),
        scan_(context.target()),
        offsets_(context.workers() * kTaskBlocks),
        magnitudes_(offsets_.size()),
        scratch_(context) {
    // Any thread may get the last task, and only this one has the recycler.
    for (int worker = 0; Recycler::current() != nullptr && worker < scratch_.size(); ++worker) {
      for (Storage<T>* room : {&scratch_[worker].values, &scratch_[worker].sums}) {
        room->reserve(std::min(kTaskValues, round_up(view.rows(), kScanBlock)));
      }
    }
  }

  /// A thread does both passes of a task, and between them waits for its turn to add to the running sum. Tasks number
  /// themselves as they start and always pass the turn on, so that none waits for one that was cancelled or has failed.
  void run() {
    T sum = 0;
    std::atomic<uint32_t> turn = 0;
    std::atomic<int64_t> started = 0;
    std::atomic<bool> failed = false;
    std::mutex mutex;
    std::pair<int64_t, std::exception_ptr> first_fault(INT64_MAX, nullptr);
    const auto run_task = [&](int64_t, int worker) {
      if (failed) return;
      const int64_t number = started++;
      Block task = block_at(number, view_.rows(), kTaskValues);
      task.index = worker * kTaskBlocks;
      const auto attempt = [&](auto step) {
        try {
          (this->*step)(task, scratch_[worker]);
        } catch (...) {
          const std::lock_guard lock(mutex);
          failed = true;
          if (number < first_fault.first) first_fault = {number, std::current_exception()};
        }
      };
      attempt(&ParallelScan::find_totals);
      for (uint32_t now = turn; now != static_cast<uint32_t>(number); now = turn) turn.wait(now);
      for (int64_t i = 0; i < ceil_div(task.size, kScanBlock); ++i)
        sum = add(sum, std::exchange(offsets_[task.index + i], sum));
      ++turn;
      turn.notify_all();
      attempt(&ParallelScan::write_sums);
    };
    context_.parallel(ceil_div(view_.rows(), kTaskValues), std::ref(run_task));
    if (first_fault.second) std::rethrow_exception(first_fault.second);
  }

 private:
  struct Scratch {
    RowScratch rows;
    Storage<T> values, sums;
  };

  /// The task's values, dense and filled up to whole blocks with zeros.
  const T* load(const Block& task, Scratch& scratch) const {
    if (task.size % kScanBlock == 0 && rows_.in_place() && view_.row_stride_bytes() == sizeof(T)) {
      return static_cast<const T*>(rows_.read(task.begin, task.size, scratch.rows).data);
    }
    const int64_t padded = round_up(task.size, kScanBlock);
    T* values = scratch.values.reserve(padded);
    convert_rows(view_, task.begin, task.size, element_type_of<T>(), values);
    std::fill(values + task.size, values + padded, T{0});
    return values;
  }

  void find_totals(const Block& task, Scratch& scratch) {
    const T* values = load(task, scratch);
    if constexpr (std::is_floating_point_v<T>) {
      check_integers("values", view_, task.begin, task.size);
    } else if (view_.type() == ElementType::uint64) {
      const T* large = std::find_if(values, values + task.size, [](T value) { return value < 0; });
      if (large != values + task.size) {
        refuse({"values", task.begin + (large - values)}, "is ", static_cast<uint64_t>(*large),
               ", which overflows int64");
      }
    }
    const int64_t blocks = ceil_div(task.size, kScanBlock);
    scan_.totals(values, blocks, &offsets_[task.index], &magnitudes_[task.index]);
  }

  void write_sums(const Block& task, Scratch& scratch) {
    const T* values = load(task, scratch);
    const int64_t blocks = ceil_div(task.size, kScanBlock);
    const bool whole = task.size % kScanBlock == 0;
    T* sums = whole ? &out_[task.begin] : scratch.sums.reserve(blocks * kScanBlock);
    scan_.sums(values, blocks, &offsets_[task.index], sums);
    if (!whole) std::copy_n(sums, task.size, &out_[task.begin]);
    for (int64_t i = 0; i < blocks; ++i) {
      const int64_t at = i * kScanBlock;
      const T offset = offsets_[task.index + i];
      if (is_safe(offset, magnitudes_[task.index + i])) continue;
      check_block(view_, task.begin + at, std::min(kScanBlock, task.size - at), values + at, offset, sums + at);
    }
  }

  Context& context_;
  const MatrixView& view_;
  Rows rows_;
  std::span<T> out_;
  BlockScan<T> scan_;
  Vector<T> offsets_;  // Each block's total after the first pass, and then the sum before it.
  Vector<int64_t> magnitudes_;
  PerWorker<Scratch> scratch_;
};

void check_apart(const MatrixView& values, std::span<const std::byte> sums) {
  const auto first = reinterpret_cast<uintptr_t>(values.data()), out = reinterpret_cast<uintptr_t>(sums.data());
  const uintptr_t last = first + static_cast<uintptr_t>((values.rows() - 1) * values.row_stride_bytes());
  if (std::min(first, last) < out + sums.size() && out < std::max(first, last) + element_size(values.type())) {
    refuse("sums", "the output overlaps the values");
  }
}

template <class T>
ScanResult scan_once(const VectorView& values, std::span<T> sums, const ScanOptions& options) {
  Context context(options.execution, "inclusive_scan");
  context.on_gpu() ? scan_on_device(context, values, sums) : scan(context, values, sums);
  return context.finish(ScanResult{});
}

}  // namespace

template <class T>
bool check_scan(const VectorView& values, std::span<T> sums) {
  if (std::ssize(sums) != values.size()) {
    refuse("sums", "there is room for ", sums.size(), " sums of ", values.size(), " values");
  }
  if (sums.empty()) return false;
  check_shape("values", values.column());
  if (std::is_integral_v<T> && !is_integer(values.column().type())) {
    refuse("values", "floating-point values need float64 sums, not int64");
  }
  check_apart(values.column(), std::as_bytes(sums));
  return true;
}

template <class T>
void scan(Context& context, const VectorView& values, std::span<T> sums) {
  if (check_scan(values, sums)) ParallelScan<T>(context, values.column(), sums).run();
}

template bool check_scan(const VectorView&, std::span<int64_t>);
template bool check_scan(const VectorView&, std::span<double>);
template void scan(Context&, const VectorView&, std::span<int64_t>);
template void scan(Context&, const VectorView&, std::span<double>);

}  // namespace detail

ScanResult inclusive_scan(const VectorView& values, std::span<int64_t> sums, const ScanOptions& options) {
  return detail::scan_once(values, sums, options);
}

ScanResult inclusive_scan(const VectorView& values, std::span<double> sums, const ScanOptions& options) {
  return detail::scan_once(values, sums, options);
}

}  // namespace nearkit
