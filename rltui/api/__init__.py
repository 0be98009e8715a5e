"""The jobs that the commands do, as functions. `rltui` itself exports them."""
