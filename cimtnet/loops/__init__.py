"""Everything about loops: following the wall through the frames, the heartbeats, and what is read from them."""
