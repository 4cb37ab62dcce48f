// The ranks of a group in Python, which _ranks.py reduces to one function that sums integers.
#pragma once

#include <numeric>

#include "data/parts/ranks.h"
#include "python/call.h"

namespace nearkit::python {

class GroupRanks final : public detail::Ranks {
 public:
  GroupRanks(int rank, int size, int on_machine, nb::object sum) : sum_(std::move(sum)) {
    set_place(rank, size, on_machine);
  }

  /// The rows of the ranks before this one.
  int64_t rows_before(int64_t own_rows) {
    const std::vector<int64_t> all = gather(own_rows);
    return std::accumulate(all.begin(), all.begin() + rank(), int64_t{0});
  }

  /// Every rank ends with this, and those that failed say why. It throws if any did.
  void finish(const std::optional<std::string>& failure, bool is_bad_input) {
    together([&] {
      if (failure && is_bad_input) throw InvalidInput(*failure);
      if (failure) throw Error(*failure);
    });
  }

 private:
  /// Python gets a copy, since a traceback could keep a view for longer than the words last.
  void add_up(std::span<int64_t> words) override {
    const Gil gil;
    const nb::object array = to_numpy(std::vector(words.begin(), words.end()));
    sum_(array);
    std::ranges::copy(Borrowed("sums", array).span<int64_t>(), words.begin());
  }

  nb::object sum_;
};

inline void define_ranks(nb::module_& module) {
  nb::class_<GroupRanks>(module, "Ranks")
      .def(nb::init<int, int, int, nb::object>())
      .def("rows_before", &GroupRanks::rows_before)
      .def("finish", &GroupRanks::finish, nb::arg().none(), nb::arg());
}

}  // namespace nearkit::python
