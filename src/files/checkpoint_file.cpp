#include "files/bytes.h"
#include "files/naming.h"
#include "files/output_set.h"
#include "nearkit/io.h"

namespace nearkit::io {

Checkpoint checkpoint_file(const std::string& path) {
  Checkpoint checkpoint;
  naming_errors(path, [&] {
    const Destination destination = find_destination(path);
    if (destination.is_stream()) throw InvalidInput("a checkpoint must be a regular file");
    if (!destination.status) return;
    // Some other file may be huge, and its first bytes are enough to have it refused.
    const Bytes file = load_file(path, no_limit);
    checkpoint.saved = file.view.starts_with("nearkit.") ? file.view : file.view.substr(0, 64);
  });
  checkpoint.save = [path](std::string_view state) { replace_file(path, [&](Sink& sink) { sink.write(state); }); };
  return checkpoint;
}

}  // namespace nearkit::io
