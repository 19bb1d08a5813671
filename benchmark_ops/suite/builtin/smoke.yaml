# Small enough for two cores: it shows that the pipeline works, not how fast a framework is.
name: smoke
environments:
  torch:
    framework: pytorch
    packages: [torch==2.16.0]
  tensorflow:
    framework: tensorflow
    packages: [tensorflow-cpu==2.22.1, "numpy<2.6"]
    python_version: "3.14"  # the newest that it has wheels for
    when: sys_platform == 'linux' and platform_machine == 'x86_64'
  mxnet:
    framework: mxnet
    packages: [mxnet==1.9.1, "numpy<1.24"]
    python_version: "3.11"
    when: sys_platform == 'linux' and platform_machine == 'x86_64'
  jax:
    framework: jax
    packages: [jax==0.12.2]
datasets:
  imagenet: {images: 128}
benchmarks:
  - name: resnet50-train
    model: resnet50
    environment: torch
    params: {mode: train, data: imagenet, batch_size: 4}
    budget: 20s
  - name: resnet18-infer
    model: resnet18
    environment: [torch, tensorflow, mxnet, jax]
    params: {mode: infer, batch_size: 4}
    budget: 5s
  - name: sha256
    command: |
      python -c '
      import hashlib, os, time
      data = os.urandom(int(os.environ["megabytes"]) * 10**6)
      for _ in range(5):
          start = time.perf_counter()
          hashlib.sha256(data).digest()
          print(f"Speed: {len(data) / 1e6 / (time.perf_counter() - start):.1f} MB/s")
      '
    params: {megabytes: 20}
    metrics:
      throughput: {pattern: 'Speed: (\S+) MB/s', reduce: mean, unit: MB/s, better: higher}
    budget: 5s
