"""The commands of the main screen, a file for each group. Importing one registers its commands."""
