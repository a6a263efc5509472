"""The steps from an order log to purchases, shared by pandas and the engines."""
