"""The learners and planners, and the parts they share."""
