"""Componential item response models: Rasch, LLTM, constrained 2PL, MLTM-D, GMLTM-D, MLTM."""
