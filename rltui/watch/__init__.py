"""Watching someone's own training script: recording it, working out its rule, and naming its mistakes."""
