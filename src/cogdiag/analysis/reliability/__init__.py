"""How precisely a fit measures traits and classifies persons."""
