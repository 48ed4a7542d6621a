"""From a checkpoint to events: windows, ensembles, thresholds and video fusion."""
