// Models as .npz files, which NumPy opens, checkpoints, and files too large for memory. Link nearkit::io.
// Errors begin with the file's name.
#pragma once

#include <memory>
#include <string>
#include <variant>

#include "nearkit/models.h"
#include "nearkit/row_source.h"

namespace nearkit::io {

using Model = std::variant<KMeansModel, PerLabelModel>;

/// Replaces the file whole or not at all, and the same model always gives the same bytes. Meanwhile, a signal that
/// would end the process waits until the temporary file is gone.
void save_model(const std::string& path, const KMeansModel& model);
void save_model(const std::string& path, const PerLabelModel& model);

/// Throws InvalidInput for a file that is damaged, is not a model or has a newer version, and says which.
Model load_model(const std::string& path);

/// The rows of an uncompressed .npy, IDX, safetensors, .fvecs or .fbin file or their kin, or of a folder's shards end
/// to end. FILE:NAME picks a tensor. The files must not change meanwhile.
std::unique_ptr<RowSource> open_rows(const std::string& path);

/// For KMeansOptions. Resumes from the file if it is there, and replaces it as save_model would at each save.
Checkpoint checkpoint_file(const std::string& path);

}  // namespace nearkit::io
