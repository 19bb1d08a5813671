import json


def schema() -> None:
    """Print the JSON Schema of suite files, for editors."""
    from benchmark_ops.suite.definition import json_schema

    print(json.dumps(json_schema(), indent=2))
