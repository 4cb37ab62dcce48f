// Opens a text as the tool opens a file, for the tests of tables and other sources.
#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "files/sink.h"
#include "io/columns.h"
#include "nearkit/error.h"
#include "test_files.h"

namespace nearkit::test {

using io::Gaps;
using Values = std::vector<double>;
using Integers = std::vector<int64_t>;

inline std::unique_ptr<io::Source> open(const std::string& file, const io::TableHints& hints = {},
                                        io::InputPath path = {}) {
  const auto copy = std::make_shared<std::vector<char>>(file.begin(), file.end());
  return io::open_source({copy, {copy->data(), copy->size()}}, path, hints, io::no_limit);
}

template <class T = double>
std::vector<T> values_of(const io::Array& array) {
  const MatrixView& view = array.view;
  EXPECT_EQ(view.type(), element_type_of<T>());
  std::vector<T> values(view.rows() * view.cols());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t offset = i / view.cols() * view.row_stride_bytes() + i % view.cols() * view.col_stride_bytes();
    std::copy_n(static_cast<const char*>(view.data()) + offset, sizeof(T), reinterpret_cast<char*>(&values[i]));
  }
  return values;
}

/// What most of the tables hold.
inline const Values clean{1.5, -2, 1234.25, 4};

struct Reading {
  Values values;
  io::Names names;
  std::string said;  ///< The warnings, or the error.
};

inline Reading read(const std::string& file, const std::string& list = "", const io::TableHints& hints = {}) {
  try {
    const auto source = open(file, hints);
    const io::Columns columns = list.empty() ? source->default_columns({}) : io::columns_listed(*source, list);
    Reading reading{values_of(source->numbers(columns, Gaps::refuse, io::no_limit)), source->names(), ""};
    for (const std::string& warning : source->take_warnings()) reading.said += warning + "\n";
    return reading;
  } catch (const InvalidInput& error) {
    return {{}, {}, error.what()};
  }
}

/// An empty `said` asks for silence.
inline void expect_read(const std::string& file, const Values& values, const std::string& said = "",
                        const std::string& list = "", const io::TableHints& hints = {}) {
  const Reading reading = read(file, list, hints);
  EXPECT_EQ(reading.values, values) << file.substr(0, 200) << "\n" << reading.said;
  EXPECT_TRUE(said.empty() ? reading.said.empty() : reading.said.find(said) != std::string::npos)
      << file.substr(0, 200) << "\n"
      << reading.said;
}

template <class Call>
std::string error_of(const Call& call) {
  try {
    call();
  } catch (const InvalidInput& error) {
    return error.what();
  }
  return "no error";
}

template <class Write>
std::string written(const Write& write) {
  const ScratchFolder folder;
  const int descriptor = ::open("out", O_WRONLY | O_CREAT, 0600);
  io::Sink sink(descriptor);
  write(sink);
  sink.flush();
  ::close(descriptor);
  return read_file("out");
}

}  // namespace nearkit::test
