"""The app: it shows snapshots and sends commands."""
