"""How well a model predicts rows whose target is known."""
