"""The comparison of methods and analysts against a reference tracing."""
