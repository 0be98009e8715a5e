"""The screens: each lays out its panes, and turns their messages and its keys into commands."""
