#include "cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "io/naming.h"
#include "io/sink.h"

namespace nearkit::cli {

void print(std::string_view text) {
  io::naming_errors("standard output", [&] {
    io::Sink sink(STDOUT_FILENO);
    sink.write(text);
    sink.flush();
  });
}

void print_message(std::string message) {
  std::replace_if(message.begin(), message.end(), [](unsigned char c) { return c < ' ' || c == '\x7f'; }, '?');
  std::fprintf(stderr, "nearkit: %s\n", message.c_str());
}

}  // namespace nearkit::cli
