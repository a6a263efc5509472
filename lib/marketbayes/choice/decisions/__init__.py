"""Markets, and the prices and products that earn the most in them."""
