"""SELD networks, their outputs and their checkpoints."""
