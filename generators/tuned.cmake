# Written by ./dev autotune. Each row overrides the kernel table's parameters for a group of kernels on one target.
