"""The contraction, quadrature and parameter constraints."""
