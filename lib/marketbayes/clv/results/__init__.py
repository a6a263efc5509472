"""What a population's draws say about its customers."""
