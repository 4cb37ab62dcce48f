#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <exception>
#include <new>

#include "cli/arguments/shared_options.h"
#include "cli/command.h"

namespace nearkit::cli {
namespace {

/// glibc reserves 64 MB of addresses for each thread's heap. Where a cap refuses that, it maps every block by itself,
/// which halves the speed of a stream.
void share_one_heap_under_a_cap() {
#ifdef M_ARENA_MAX
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  ::mallopt(M_ARENA_MAX, 1);
  // So that a chunk finds the pages of the one before.
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

void run(int argc, const char* const* argv, const std::vector<Command>& commands, bool speaks) {
  CommonOptions common;
  const Command* command = parse_command_line(argc, argv, commands, common, speaks);
  if (command == nullptr) return;
  load_profile(common);
  common.quiet = common.quiet || !speaks;
  try {
    command->run(common);
  } catch (const InvalidInput& error) {
    const std::string& target = common.execution.target;
    if (error.argument() != "target" || target.empty()) throw;
    throw UsageError("--target: unknown target '" + target + "'; see 'nearkit info'");
  }
}

}  // namespace

int run_tool(int argc, const char* const* argv, const std::vector<Command>& commands, detail::Ranks& ranks) {
  // Passing a limit on file size then fails the write, which gets a message like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  share_one_heap_under_a_cap();
  const bool speaks = ranks.rank() == 0;
  const auto fail = [&](const std::string& message, int status) {
    if (speaks) print_message(message);
    return status;
  };
  try {
    ranks.together([&] { run(argc, argv, commands, speaks); });
    return 0;
  } catch (const UsageError& error) {
    return fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}

}  // namespace nearkit::cli
