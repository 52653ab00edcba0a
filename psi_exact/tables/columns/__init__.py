"""What each column holds, and its cells as numbers, vectors or classes."""
