"""A whole suite: loading it, its cases, and the options that choose among them."""
