"""Prior and posterior predictive checks: could the model have produced these data?"""
