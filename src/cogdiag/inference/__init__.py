"""NUTS and maximum likelihood for any log density. Nothing here names a model."""
