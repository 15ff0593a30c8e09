"""Each person's posterior, given draws of the item parameters."""
