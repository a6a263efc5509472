"""What customers, subscribers and the firm are worth."""
