#include "cli/run.h"

int main(int argc, char** argv) {
  using namespace nearkit::cli;
  nearkit::detail::Ranks alone;
  std::vector<Command> commands{kmeans_command(alone)};
  for (const auto make : {train_command, predict_command, nearest_command, quantize_command, interpolate_command,
                          kl_command, info_command, check_command}) {
    if (make != nullptr) commands.push_back(make());
  }
  return run_tool(argc, argv, commands, alone);
}
