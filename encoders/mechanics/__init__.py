"""How a model turns labels into a prediction, where its refit encoder and its gray box both need that."""
