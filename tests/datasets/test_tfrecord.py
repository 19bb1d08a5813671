import hashlib

from benchmark_ops.datasets.images import Example
from benchmark_ops.datasets.layouts import tfrecord


def test_the_bytes_are_those_that_the_released_version_wrote(tmp_path):
    """Shards can be another suite's source, where their digest is part of a series' identity."""
    examples = [
        Example(f"é{n}.JPEG", f"n{n:08}", n * 111, b"\xff" * 5**n, (1 + n * 70, 375))
        for n in range(10)
    ]
    tfrecord.write(tmp_path, "train", examples, len(examples))
    content = b"".join(shard.read_bytes() for shard in sorted(tmp_path.iterdir()))
    assert hashlib.sha256(content).hexdigest()[:16] == "832c0cf547122b8e"  # from 0.2.0
    assert tfrecord.adopt(tmp_path) == len(examples)
