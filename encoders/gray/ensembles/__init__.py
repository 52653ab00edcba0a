"""Gray boxes for models made of trees, which need only the leaf that each row reaches."""
