#include "kmeans/ranks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

/// The count of failures, and room for the small sums of a round of seeding, which then need no second exchange.
using Header = std::array<int64_t, 40>;

struct Failure {
  enum Kind : int64_t { error, invalid_input, cancelled } kind = error;
  std::array<char, 4088> message{};
};
using FailureWords = std::array<int64_t, sizeof(Failure) / 8>;

Failure describe(const std::exception_ptr& exception, int rank) {
  Failure failure;
  const auto note = [&](Failure::Kind kind, std::string_view message) {
    failure.kind = kind;
    message.copy(failure.message.data(), failure.message.size() - 1);
  };
  try {
    std::rethrow_exception(exception);
  } catch (const InvalidInput& error) {
    note(Failure::invalid_input, error.what());
  } catch (const Cancelled& error) {
    note(Failure::cancelled, error.what());
  } catch (const std::bad_alloc&) {
    note(Failure::error, text("out of memory on rank ", rank));
  } catch (const std::exception& error) {
    note(Failure::error, error.what());
  } catch (...) {
    note(Failure::error, text("rank ", rank, " threw an exception"));
  }
  return failure;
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
  auto words = std::bit_cast<FailureWords>(first ? describe(own, rank_) : Failure{});
  exchange(words);
  ended_ = true;
  if (first) std::rethrow_exception(own);
  const auto failure = std::bit_cast<Failure>(words);
  if (failure.kind == Failure::invalid_input) throw InvalidInput(failure.message.data());
  if (failure.kind == Failure::cancelled) throw Cancelled(failure.message.data());
  throw Error(failure.message.data());
}

}  // namespace nearkit::detail
