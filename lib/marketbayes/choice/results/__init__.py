"""What the draws say: part-worths, predictions and shares."""
