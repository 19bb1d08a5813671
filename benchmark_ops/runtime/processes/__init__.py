"""Starting a trial's processes, reading their output, and ending them."""
