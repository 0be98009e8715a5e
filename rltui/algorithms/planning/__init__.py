"""Dynamic programming on the true dynamics."""
