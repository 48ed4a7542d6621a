"""One entry module per rule. Each has `run(output, **arguments)`."""
