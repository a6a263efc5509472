"""What every part uses to fit a model and to read its draws."""
