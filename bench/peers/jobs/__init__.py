"""The jobs other than k-means. Each module is a suite of its name, with a `run(settings)` that returns Results."""
