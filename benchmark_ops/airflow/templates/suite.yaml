# `benchmark-ops plan FILE` checks this file and lists its cases; `benchmark-ops schema` has every key.
name: benchmarks  # also the DAG's id
schedule: "0 2 * * *"  # cron, in UTC

# Where benchmarks run. Without one, they use the Python that benchmark-ops is installed in.
# environments:
#   torch:
#     framework: pytorch
#     packages: [torch]  # resolved afresh for each run, so a new release is measured

benchmarks:
  # A command is a shell script. It runs in this folder, with its params as variables.
  - name: checksum
    command: |
      python -c '
      import hashlib, os, time
      data = os.urandom(int(os.environ["megabytes"]) * 10**6)
      start = time.perf_counter()
      hashlib.new(os.environ["algorithm"], data).digest()
      print(f"Speed: {len(data) / 1e6 / (time.perf_counter() - start):.1f} MB/s")
      '
    params: {megabytes: 20}
    matrix:  # a case for each combination
      algorithm: [sha256, blake2b]
    metrics:  # the numbers to read from its output
      throughput: {pattern: 'Speed: (\S+) MB/s', unit: MB/s, better: higher}
    budget: 2s  # no more trials start once this is spent

  # A built-in model, for the environment above.
  # - name: resnet50-train
  #   model: resnet50
  #   environment: torch
  #   params: {mode: train, batch_size: 32}
