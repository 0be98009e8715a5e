"""The exact values of a finite MDP: the optimum, a policy's values, and what it can reach."""
