"""The models: their equations, their priors and how they draw responses."""
