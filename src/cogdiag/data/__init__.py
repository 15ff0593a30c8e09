"""Assessments, Q-matrices, and the files that they come from and go to."""
