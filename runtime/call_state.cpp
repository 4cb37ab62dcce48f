#include "runtime/call_state.h"

#include <algorithm>
#include <new>

#include "nearkit/error.h"
#include "runtime/halide.h"
#include "runtime/text.h"

namespace nearkit::detail {

CallState::CallState(Device* device) : device_(device) {
  [[maybe_unused]] static const auto previous_handler = halide_set_error_handler(record);
  message_[0] = '\0';
}

void CallState::record(void* user_context, const char* message) {
  auto* state = static_cast<CallState*>(user_context);
  if (state == nullptr || state->message_[0] != '\0') return;
  state->message_[std::string_view(message).copy(state->message_.data(), state->message_.size() - 1)] = '\0';
}

void CallState::fail(int status, std::string_view what, std::string_view name) const {
  if (status == halide_error_code_out_of_memory) throw std::bad_alloc();
  // A driver's compiler gives its reason on the lines after the first.
  std::string message(message_.data());
  std::ranges::replace(message, '\n', ' ');
  message.erase(message.find_last_not_of(' ') + 1);
  throw Error(text(what, " ", name, " failed: ", message));
}

}  // namespace nearkit::detail
