"""The analyser of scripts that train a PyTorch network."""
