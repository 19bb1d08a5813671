"""Adds the Trends page to Airflow. It shows the store that BENCHMARK_OPS_STORE names."""

from benchmark_ops.airflow.plugin import TrendsPlugin

__all__ = ["TrendsPlugin"]
