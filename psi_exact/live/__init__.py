"""The live review: answers kept on disk, scores that follow them, and the server for the page."""
