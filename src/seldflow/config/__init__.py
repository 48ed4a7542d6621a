"""The typed settings, one module per branch of the flow."""
