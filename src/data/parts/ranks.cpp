#include "data/parts/ranks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

/// The count of failures, and room for the small sums of a round of seeding, which then need no second exchange.
using Header = std::array<int64_t, 40>;

/// An error as it travels. Longer texts are cut short.
struct Failure {
  ErrorKind kind;
  int32_t on_device;
  int64_t row, column, limit, needed_bytes;  // A row or column of -1 stands for none.
  std::array<char, 4096> message{}, cause{};
  std::array<char, 256> argument{};

  [[noreturn]] void raise() const {
    const auto index = [](int64_t at) { return at < 0 ? std::nullopt : std::optional(at); };
    const Place place(argument.data(), index(row), index(column));
    Fault{kind, place, cause.data(), limit, needed_bytes, on_device != 0}.raise(message.data());
  }
};
using FailureWords = std::array<int64_t, sizeof(Failure) / 8>;

FailureWords pack(std::string_view message, const Fault& fault = {ErrorKind::failure}) {
  const Place& place = fault.place;
  Failure failure{fault.kind,  fault.on_device,   place.row.value_or(-1), place.column.value_or(-1),
                  fault.limit, fault.needed_bytes};
  message.copy(failure.message.data(), failure.message.size() - 1);
  fault.cause.copy(failure.cause.data(), failure.cause.size() - 1);
  place.argument.copy(failure.argument.data(), failure.argument.size() - 1);
  return std::bit_cast<FailureWords>(failure);
}

FailureWords describe(const std::exception_ptr& exception, int rank) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return pack(error.what(), Fault::of(error));
  } catch (const std::bad_alloc&) {
    return pack(text("out of memory on rank ", rank));
  } catch (const std::exception& error) {
    return pack(error.what());
  } catch (...) {
    return pack(text("rank ", rank, " threw an exception"));
  }
}

}  // namespace

void Ranks::exchange(std::span<int64_t> words) {
  ended_ = true;
  add_up(words);
  ended_ = false;
}

void Ranks::together(const std::function<void()>& work) {
  if (size_ == 1) return work();
  try {
    work();
  } catch (...) {
    if (ended_) throw;
    Header header{1};
    exchange(header);
    throw_first_failure(std::current_exception());
  }
  sum({});
}

void Ranks::sum(std::span<int64_t> words) {
  if (size_ == 1) return;
  Header header{};
  const bool small = words.size() < header.size();
  if (small) std::ranges::copy(words, header.begin() + 1);
  exchange(header);
  if (header[0] > 0) throw_first_failure(nullptr);
  if (!small) return exchange(words);
  std::copy_n(header.begin() + 1, words.size(), words.begin());
}

void Ranks::throw_first_failure(const std::exception_ptr& own) {
  std::vector<int64_t> failed(size_);
  failed[rank_] = own ? 1 : 0;
  exchange(failed);
  const bool first = std::ranges::find(failed, 1) - failed.begin() == rank_;
  FailureWords words = first ? describe(own, rank_) : FailureWords{};
  exchange(words);
  ended_ = true;
  if (first) std::rethrow_exception(own);
  std::bit_cast<Failure>(words).raise();
}

}  // namespace nearkit::detail
