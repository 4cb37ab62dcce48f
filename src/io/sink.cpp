#include "io/sink.h"

#include <poll.h>

#include <algorithm>

#include "io/posix.h"
#include "io/signal_deferral.h"

namespace nearkit::io {

void Sink::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void Sink::write_through(std::string_view bytes) const {
  while (!bytes.empty()) {
    // A write to a disk is not interrupted, so short ones keep Ctrl-C prompt.
    SignalDeferral::check();
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), 16 * capacity));
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      // Standard output may be a pipe that its other users have made non-blocking.
      pollfd ready{descriptor_, POLLOUT, 0};
      ::poll(&ready, 1, 100);
    } else if (errno != EINTR) {
      throw_system_error("write");
    }
  }
}

}  // namespace nearkit::io
