"""The catalogue's entries for the tabular methods: what each is called, takes and is built from."""
