"""The cases of the benchmark: a module for each area, with a function `cases`."""
