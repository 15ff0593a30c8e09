"""What models with continuous person traits share: integrating them out, or sampling them."""
