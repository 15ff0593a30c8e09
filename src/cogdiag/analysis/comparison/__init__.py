"""Which of several models predicts the same data best."""
