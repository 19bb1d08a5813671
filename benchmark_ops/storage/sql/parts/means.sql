-- Each series' means over two periods of the query's `points`.
SELECT
  series,
  ANY_VALUE(suite) AS suite,
  ANY_VALUE(benchmark) AS benchmark,
  ANY_VALUE(environment) AS environment,
  ANY_VALUE(params) AS params,
  ANY_VALUE(hardware) AS hardware,
  ANY_VALUE(name) AS metric,
  ANY_VALUE(unit) AS unit,
  AVG(IF({in_period}, value, NULL)) AS value,
  AVG(IF({in_other_period}, value, NULL)) AS baseline,
  COUNTIF({in_period}) AS runs,
  COUNTIF({in_other_period}) AS baseline_runs,
  AVG(IF({in_period}, software, NULL)) AS software,
  AVG(IF({in_other_period}, software, NULL)) AS baseline_software
FROM points
WHERE NOT is_broken
GROUP BY series, base_unit
