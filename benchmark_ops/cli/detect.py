from typing import Annotated

from typer import Argument


def detect(
    file: Annotated[
        str,
        Argument(
            metavar="FILE",
            help='JSON Lines, one series a line: {"id": "a", "values": [1.0, null, 1.1]}. '
            "Use - for standard input.",
        ),
    ],
) -> None:
    """Find where series change level. Prints each id with the first index of each new level."""
    import json

    from benchmark_ops.compat.series_file import read_series
    from benchmark_ops.stats.change_points import change_points

    series = read_series(file)
    for name, changes in zip(series, change_points(list(series.values())), strict=True):
        print(json.dumps({"id": name, "changes": changes}))
