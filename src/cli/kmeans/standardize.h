// --standardize, and the warning for tables that need it.
#pragma once

#include "cli/files/files.h"
#include "nearkit/models.h"

namespace nearkit::cli {

/// Gives the model each column's mean and standard deviation, which divides by the number of rows. A constant column
/// gets the scale 1, and one that varies only by rounding a scale at which that does not count.
void choose_scaling(Files& files, const MatrixView& data, KMeansModel& model);

/// A copy of a role's rows in the model's units.
Matrix<double> standardized(Files& files, const std::string& role, const MatrixView& rows, const KMeansModel& model);

Matrix<double> centers_in_original_units(const KMeansModel& model);

/// Warns if one of several columns has nearly all the variance, since the clusters are then bands of that column.
void warn_of_dominant_column(Files& files, const MatrixView& data);

}  // namespace nearkit::cli
