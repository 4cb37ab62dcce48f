// What a prepared kernel keeps between calls: its target, its threads, and the memory that they recycle.
#pragma once

#include <deque>

#include "data/parts/stream.h"
#include "nearkit/prepared.h"
#include "runtime/context.h"

namespace nearkit::detail {

class Workspace {
 public:
  Workspace(Execution execution, std::string_view stage);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  virtual ~Workspace() = default;

  [[nodiscard]] Target target() const { return context_.target(); }
  [[nodiscard]] bool has_gpu() const { return context_.on_gpu(); }
  [[nodiscard]] std::string_view target_name() const { return has_gpu() ? context_.gpu().driver() : target().name(); }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return context_.warnings(); }
  [[nodiscard]] int parts() const { return context_.workers(); }

  /// One T for each part, for what is kept from call to call.
  template <class T>
  std::vector<T> for_each_part(const auto&... arguments) {
    std::vector<T> all;
    for (int part = 0; part < parts(); ++part) {
      const Recycler::Use use(&parts_[part].kept);
      all.emplace_back(arguments...);
    }
    return all;
  }

  /// Calls task(context) on this thread. The context has no other threads.
  void alone(const auto& task) {
    context_.resume();
    in_part(parts(), task);
  }

  /// The same with a context that has all the threads. Only this one may allocate.
  void together(const auto& task) {
    alone([&](Context&) { task(whole_); });
  }

  /// Calls task(context) with a context on the GPU, and waits for that. Its queue keeps the arrays of the last call.
  void on_gpu(const std::function<void(Context&)>& task);

  /// Calls task(context, part, block) for all the rows, which cost `row_work` multiplications each. Errors count rows
  /// from the start. The parts run side by side, and a part's rows depend on the size of the call alone, so a second
  /// call needs no memory that the first did not.
  void split(int64_t rows, int64_t row_work, int block_rows, const auto& task) {
    const int count = parts_for(rows, row_work);
    const auto run_part = [&](int64_t part, int) {
      in_part(part, [&](Context& context) {
        for (int64_t begin = rows * part / count, end = rows * (part + 1) / count; begin < end; begin += block_rows) {
          const Block block{0, begin, static_cast<int>(std::min<int64_t>(block_rows, end - begin))};
          const auto run_block = [&] { task(context, static_cast<int>(part), block); };
          begin == 0 ? run_block() : counting_rows_from(begin, std::ref(run_block));
        }
      });
    };
    context_.resume();
    count == 1 ? run_part(0, 0) : whole_.parallel(count, run_part);
  }

  /// Calls task() with no progress callback, which could cancel it half-way.
  void uninterrupted(const auto& task) {
    struct Restore {
      Execution& execution;
      decltype(Execution::progress) progress;
      ~Restore() { execution.progress.swap(progress); }
    };
    Restore restore{execution_, std::exchange(execution_.progress, nullptr)};
    task();
  }

 private:
  struct Part {
    Part(Context& parent, Recycler::Budget& budget);
    // Apart, or else what is kept would take the blocks that the next call counts on.
    Recycler kept, passing;
    Context context;
  };

  [[nodiscard]] int parts_for(int64_t rows, int64_t row_work) const;

  void in_part(int64_t part, const auto& task) {
    const DefaultControlModes modes;
    const Recycler::Use use(&parts_[part].passing);
    task(parts_[part].context);
  }

  Execution execution_;
  Context context_, whole_;
  Recycler::Budget budget_;
  std::deque<Part> parts_;  // With one more, for alone().
};

/// Throws unless the output has `wanted` elements, or is `optional` and empty.
void check_room(std::string_view name, size_t size, int64_t wanted, bool optional = false);

/// Throws unless the rows are `cols` wide, like those of `owner`. Returns whether there are any.
bool check_rows(std::string_view name, const MatrixView& rows, int64_t cols, std::string_view owner);

}  // namespace nearkit::detail
