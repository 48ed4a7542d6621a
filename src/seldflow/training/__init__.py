"""From cached clips to a checkpoint."""
