"""Audio features, and channel swapping applied to them."""
