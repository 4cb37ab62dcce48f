# Written by ./dev autotune. A row overrides the kernel table's parameters for one group on one target.
tuned(bundles avx512 width=32)
tuned(difference_matrix avx512 tile=4 panel=16)
tuned(listed avx512 tile=8)
tuned(quantizing_int16 avx512 width=4)
