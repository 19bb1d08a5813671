# Airflow does not run on Python 3.15 yet.
PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
FRAMEWORKS ?= base pytorch tensorflow mxnet jax

.PHONY: run test test-quick test-all test-images test-pods-in-image images lint faults perf studies gpu setup constraints

run: setup  ## The smoke suite through the Airflow DAG, then a trend query
	$(BIN)/uv python find --system --no-project 3.11 || $(BIN)/uv python install --no-bin 3.11  # for MXNet
	$(BIN)/benchmark-ops run smoke --airflow
	$(BIN)/benchmark-ops query trend --suite smoke --metric throughput
	$(BIN)/benchmark-ops query frameworks --suite smoke --metric throughput

test: setup
	$(BIN)/pytest -n 2 --dist loadgroup -m "not exhaustive"

test-all: setup
	$(BIN)/pytest -n 2 --dist loadgroup

test-quick: setup
	$(BIN)/pytest -n 2 --dist loadgroup -m "not slow"

images:  ## See docs/images.md
	docker/build.sh $(FRAMEWORKS)

# With CI set, an image that is missing or out of date fails its tests instead of skipping them.
test-images: setup  ## The images that `make images` has built; needs root
	CI=true FRAMEWORKS="$(FRAMEWORKS)" $(BIN)/pytest tests/docker/test_built_images.py

test-pods-in-image: setup  ## Two nights of pods inside the built `base` image; needs root
	CI=true $(BIN)/pytest tests/airflow/test_pods_in_images.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

faults: setup  ## 200 kills, and every other fault
	FAULTS=full $(BIN)/pytest tests/faults

perf: setup  ## How fast and how exact the tool is; see docs/performance.md
	$(BIN)/python -m perf startup overhead kinds operators logs python_trials staging serving \
		dag_parsing queries traffic detection report scale limits telemetry generation networks machine_time

studies: setup  ## Many real nights, most of them beside a peer; takes hours
	$(BIN)/python -m perf seasons seasons_asv false_calls regression culprits pull_requests comparison \
		coverage numpy_asv serving_guidellm operator_sweep

gpu:  ## Every check that needs a GPU. PYTHON has this tool, PyTorch, timm and transformers
	$(PYTHON) -m perf gpu_nightly gpu_operators gpu_verdicts gpu

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt --editable '.[airflow]' --group dev
	@touch $@

constraints:  ## Pin the newest versions that work together
	$(BIN)/uv pip compile pyproject.toml --quiet --upgrade --universal --python-version $(file < .python-version) --all-extras --group dev --no-header --no-annotate --output-file constraints.txt
