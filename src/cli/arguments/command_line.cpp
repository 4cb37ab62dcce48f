#include <CLI/CLI.hpp>
#include <sstream>

#include "cli/arguments/shared_options.h"

namespace nearkit::cli {
namespace {

CLI::Option* add_argument(CLI::App& app, const Argument& argument) {
  if (argument.name.starts_with('-') && argument.value_name.empty()) {
    return app.add_flag_callback(argument.name, [argument] { argument.set(""); }, argument.help);
  }
  const auto set = [argument](const CLI::results_t& texts) {
    try {
      for (const std::string& text : texts) argument.set(text);
    } catch (const UsageError& error) {
      throw UsageError(argument.name + ": " + error.what());
    }
    return true;
  };
  // A name that ends in two dots takes several values. CLI11 adds dots of its own to the help.
  const size_t dots = argument.name.find("..");
  CLI::Option* option = app.add_option(argument.name.substr(0, dots), set, argument.help);
  if (dots != std::string::npos) option->expected(1, -1)->allow_extra_args();
  return option->type_name(argument.value_name)->required(argument.required);
}

}  // namespace

const Command* parse_command_line(int argc, const char* const* argv, const std::vector<Command>& commands,
                                  CommonOptions& common, bool prints) {
  CLI::App app("Exact, reproducible k-means and nearest neighbours, and the jobs built on them.", "nearkit");
  app.set_version_flag("--version", "nearkit " + std::string(version()));
  app.get_formatter()->column_width(28);
  app.require_subcommand(0, 1);
  const std::vector<Argument> shared = common_arguments(common);
  const std::string names = joined(commands | std::views::transform(&Command::name));
  for (const Command& command : commands) {
    CLI::App& subcommand = *app.add_subcommand(command.name, command.help);
    for (const Argument& argument : command.arguments) add_argument(subcommand, argument);
    for (const Argument& argument : shared) add_argument(subcommand, argument)->group("Common options");
  }
  // They may also come before the command. The empty group keeps them out of the first page of help.
  for (const Argument& argument : shared) add_argument(app, argument)->group("");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text, text);
    if (prints) print(text.str());
    return nullptr;
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    std::string cause = error.what();
    // CLI11 would list all that is left, and backwards.
    if (const auto left = app.remaining(true);
        dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr && !left.empty()) {
      cause = left[0].starts_with('-') ? "unknown option '"
              : chosen.empty()         ? "unknown command '"
                                       : "unexpected argument '";
      cause.append(left[0]).append("'");
    }
    throw UsageError(cause + (chosen.empty() ? "; the commands are " + names
                                             : "; see 'nearkit " + chosen[0]->get_name() + " --help'"));
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return &command;
  }
  throw UsageError("give a command (" + names + "); see 'nearkit --help'");
}

}  // namespace nearkit::cli
