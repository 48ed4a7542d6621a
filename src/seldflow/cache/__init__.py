"""The shareable HDF5 cache."""
