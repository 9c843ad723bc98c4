"""Every way of finding the wall."""
