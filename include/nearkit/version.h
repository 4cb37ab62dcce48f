// The version of these headers. The build and the Python package read theirs from here.
#pragma once

#define NEARKIT_VERSION_MAJOR 0
#define NEARKIT_VERSION_MINOR 3
#define NEARKIT_VERSION_PATCH 0
