# Airflow with this package, its DAGs and its plugin, for the Helm chart. Build from the repository's root.
ARG VERSION=3.2.2
FROM apache/airflow:${VERSION}-python3.14
# Naming Airflow's own version keeps pip from changing it. It must be within the bounds of the
# `airflow` extra, since this package uses private API of Airflow and two of its providers.
RUN --mount=target=/source \
    pip install --no-cache-dir "apache-airflow==${AIRFLOW_VERSION}" "/source[airflow]"
COPY dags/ /opt/airflow/dags/
COPY plugins/ /opt/airflow/plugins/
