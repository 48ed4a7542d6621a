"""What the rules ask of the library. Snakemake's objects are handed in, and never imported."""
