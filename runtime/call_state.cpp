#include "runtime/call_state.h"

#include <algorithm>
#include <new>
#include <tuple>

#include "nearkit/error.h"
#include "runtime/halide.h"
#include "runtime/recycler.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

/// A kernel may read a little outside its temporaries. The room in front also holds the size.
constexpr size_t kMargin = 64;

}  // namespace

void* CallState::allocate(void* user_context, size_t bytes) noexcept {
  if (Recycler::current() == nullptr) return halide_default_malloc(user_context, bytes);
  try {
    void* block = Recycler::current()->take(bytes + 2 * kMargin);
    *static_cast<size_t*>(block) = bytes + 2 * kMargin;
    return static_cast<std::byte*>(block) + kMargin;
  } catch (...) {
    static_cast<CallState*>(user_context)->refusal_ = std::current_exception();
    return nullptr;
  }
}

void CallState::release(void* user_context, void* memory) noexcept {
  if (Recycler::current() == nullptr) return halide_default_free(user_context, memory);
  void* block = static_cast<std::byte*>(memory) - kMargin;
  Recycler::current()->give_back(block, *static_cast<size_t*>(block));
}

CallState::CallState(Queue* queue) : queue_(queue) {
  [[maybe_unused]] static const auto previous_handlers =
      std::tuple(halide_set_error_handler(record), halide_set_custom_malloc(allocate), halide_set_custom_free(release));
  message_[0] = '\0';
}

void CallState::record(void* user_context, const char* message) {
  auto* state = static_cast<CallState*>(user_context);
  if (state == nullptr || state->message_[0] != '\0') return;
  state->message_[std::string_view(message).copy(state->message_.data(), state->message_.size() - 1)] = '\0';
}

void CallState::fail(int status, std::string_view what, std::string_view name) const {
  if (refusal_) std::rethrow_exception(refusal_);
  if (status == halide_error_code_out_of_memory) throw std::bad_alloc();
  // A driver's compiler gives its reason on the lines after the first.
  std::string message(message_.data());
  std::ranges::replace(message, '\n', ' ');
  message.erase(message.find_last_not_of(' ') + 1);
  throw Error(text(what, " ", name, " failed: ", message));
}

}  // namespace nearkit::detail
