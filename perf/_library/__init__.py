"""The library whose history a season is. Each commit adds `costs.py` and `helpers.py` to this."""
