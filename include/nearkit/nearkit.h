// The whole public API of the core library. Link nearkit::nearkit.
#pragma once

#if !defined(__cplusplus) || __cplusplus <= 201703L
#error "This header needs C++20. <nearkit/c.h> serves C and older C++."
#else

#include "nearkit/aggregate.h"
#include "nearkit/array_view.h"
#include "nearkit/assign.h"
#include "nearkit/codebooks.h"
#include "nearkit/error.h"
#include "nearkit/execution.h"
#include "nearkit/gather.h"
#include "nearkit/interpolate.h"
#include "nearkit/kl.h"
#include "nearkit/kmeans.h"
#include "nearkit/matrix.h"
#include "nearkit/models.h"
#include "nearkit/nearest.h"
#include "nearkit/prepared.h"
#include "nearkit/quantize.h"
#include "nearkit/row_source.h"
#include "nearkit/scan.h"
#include "nearkit/silhouette.h"
#include "nearkit/sparse.h"
#include "nearkit/tune.h"
#include "nearkit/version.h"

#endif
