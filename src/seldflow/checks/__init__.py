"""Finding faults in the inputs before hours are spent on them. Checks report, and never repair."""
