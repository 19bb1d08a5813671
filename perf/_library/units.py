"""Each function returns one small, fixed unit of work.

Each imports what it needs, so that a command starts quickly.
"""


def loop():
    def unit():
        total = 0
        for number in range(30):
            total += number * number

    return unit


def objects():
    words = [f"word{number % 17}" for number in range(30)]
    return lambda: {word: [word.upper()] for word in words}


def sorting():
    numbers = [(number * 7919 % 1009) / 7 for number in range(100)]
    return lambda: sorted(numbers)


def hashing():
    import hashlib

    block = bytes(range(256)) * 6
    return lambda: hashlib.sha256(block).digest()


def regex():
    import re

    pattern = re.compile(r"(\w+)=(\d+\.\d+)")
    line = "epoch 3 step 1200 loss=0.2315 accuracy=91.25 rate=0.001"
    return lambda: pattern.findall(line)


def parsing():
    import json

    text = json.dumps({"name": "resnet", "shape": [3, 224, 224], "rate": 0.1, "tags": ["a", "b"]})
    return lambda: json.loads(text)


def numpy_in_cache():
    import numpy as np

    values, roots = np.linspace(1, 2, 2000), np.empty(2000)
    return lambda: np.sqrt(values, out=roots)


def numpy_streaming():
    import itertools

    import numpy as np

    rows = itertools.cycle(np.ones((4096, 4096)))  # 128 MiB, so that a row has left the cache
    return lambda: next(rows).sum()
