"""What users see: summaries of objects, progress bars and the style of plots."""
