"""The models' mathematics, on arrays."""
