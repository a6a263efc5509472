"""What is drawn from a fit: customers' traits, and their orders."""
