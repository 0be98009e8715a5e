"""Many runs: comparisons, sweeps and lessons."""
