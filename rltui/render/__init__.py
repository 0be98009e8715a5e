"""Text and figures that the app and the commands share."""
