"""An Airflow DAG to trigger by hand, which compares two environments of the nightly suite."""

import os

from benchmark_ops.airflow.dag import comparison_dag

dag = comparison_dag(os.environ.get("BENCHMARK_OPS_SUITE", "nightly"))
