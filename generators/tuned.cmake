# Written by ./dev autotune. A row overrides the kernel table's parameters for one group on one target.
tuned(products avx512 tile=16 panel=4)
