#include "cli/command.h"

int main(int argc, char** argv) {
  using namespace nearkit::cli;
  nearkit::detail::Ranks alone;
  const std::vector<Command> commands{kmeans_command(alone), train_command(),     predict_command(),
                                      nearest_command(),     codebooks_command(), quantize_command(),
                                      interpolate_command(), kl_command(),        info_command(),
                                      check_command(),       tune_command()};
  return run_tool(argc, argv, commands, alone);
}
