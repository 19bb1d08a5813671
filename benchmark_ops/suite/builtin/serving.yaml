# A small chat model on a real server, which two cores can run. It downloads 270 MB of weights.
# For vLLM, SGLang or llama.cpp, change the environment and the command.
name: serving
environments:
  default:
    packages: [torch==2.16.0, "transformers[serving]==5.27.1"]
benchmarks:
  - name: chat
    server:
      command: transformers serve "$model" --dtype float32 --host 127.0.0.1 --port "$port"
      ready: /health
    requests: chat
    params: {model: HuggingFaceTB/SmolLM2-135M-Instruct, prompt_tokens: 64, output_tokens: 16}
    matrix: {concurrency: [1, 2, 4]}
