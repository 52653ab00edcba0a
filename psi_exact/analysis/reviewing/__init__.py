"""What guides a review: the order of the labels, what the corrections gained, and when to stop."""
