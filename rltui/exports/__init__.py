"""Results as files: figures, CSV and JSON."""
