// The parts of nearkit/io.h that the tool needs for itself. docs/reference/formats.md defines the format.
#pragma once

#include "files/bytes.h"
#include "files/sink.h"
#include "nearkit/io.h"

namespace nearkit::io {

void write_model(Sink& sink, const KMeansModel& model);
void write_model(Sink& sink, const PerLabelModel& model);

/// Errors do not name the file.
Model parse_model(Bytes file, int64_t memory_limit);

}  // namespace nearkit::io
