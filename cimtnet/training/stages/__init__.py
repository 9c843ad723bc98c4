"""For each model, a module named after it with `build(**sampling) -> dict[str, Stage]`."""
