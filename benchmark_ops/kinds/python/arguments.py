"""What a function or a constructor is called with."""

from pathlib import Path

from benchmark_ops.disk.locations import data_root
from benchmark_ops.kinds.python.keys import ClassOptions
from benchmark_ops.records import Params
from benchmark_ops.worker.channel import Message

_ABOUT_DATA = ("data", "split", "cache")


def for_function(params: Params, data_dir: str | None) -> Message:
    """It must take all that is `given`, and gets what is `offered` only if it takes that."""
    ours = {key: params[key] for key in _ABOUT_DATA if key in params} if data_dir else {}
    return {
        "given": {key: value for key, value in params.items() if key not in ours},
        "offered": ours | ({"data_dir": data_dir} if data_dir else {}),
    }


def for_class(
    params: Params, data_dir: str | None, options: ClassOptions, folder: Path, output_dir: str
) -> Message:
    root = str(folder / options.root_data_dir) if options.root_data_dir else None
    root = options.root_data_dir if "://" in (options.root_data_dir or "") else root
    offered = {
        "output_dir": output_dir,
        "root_data_dir": root or data_dir or str(data_root()),
        "tpu": options.tpu,
    }
    return {
        "given": for_function(params, data_dir)["given"],
        "offered": {} if options.class_type == "tf_benchmark" else offered,
    }
