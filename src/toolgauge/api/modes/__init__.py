"""The modes that a suite runs in: how each asks a model, reads its replies and scores them."""
