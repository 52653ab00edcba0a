"""What caused each error, and which causes the errors share."""
