"""Searches the kernels' schedule parameters, and writes the winners to generators/tuned.cmake."""
