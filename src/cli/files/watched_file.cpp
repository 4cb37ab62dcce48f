#include "cli/files/watched_file.h"

#include <sys/mman.h>

#include <mutex>
#include <vector>

namespace nearkit::cli {
namespace {

// The handler may take this lock: its signal comes from reading a file, which no holder of the lock does.
std::mutex watched_mutex;
std::vector<WatchedFile*> watched;

}  // namespace

WatchedFile::WatchedFile(const std::string& path, int64_t memory_limit)
    : file_(path), bytes_(io::load_file(file_, memory_limit)) {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, nullptr);
  const std::lock_guard lock(watched_mutex);
  watched.push_back(this);
}

WatchedFile::~WatchedFile() {
  const std::lock_guard lock(watched_mutex);
  std::erase(watched, this);
}

bool WatchedFile::holds(const void* address) const {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(bytes_.view.data()) < bytes_.view.size();
}

void WatchedFile::check() const {
  file_.check_unchanged();
  if (lost_page_) io::throw_system_error("read", EIO);
}

void WatchedFile::on_bus_error(int signal, siginfo_t* fault, void* /*context*/) {
  const std::lock_guard lock(watched_mutex);
  for (WatchedFile* file : watched) {
    if (!file->holds(fault->si_addr)) continue;
    file->lost_page_ = true;
    const std::string_view all = file->bytes_.view;
    constexpr int zeros = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    if (::mmap(const_cast<char*>(all.data()), all.size(), PROT_READ, zeros, -1, 0) != MAP_FAILED) return;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace nearkit::cli
