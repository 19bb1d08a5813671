-- Each series over the last 90 days: its change from the run before, and the software's own curve.
WITH chosen AS (
  SELECT *
  FROM convertible_metrics
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 90 DAY) AND {has_begun}
    AND {is_night}
),
points AS ({points})
SELECT
  started,
  suite,
  benchmark,
  environment,
  params,
  hardware,
  series,
  name AS metric,
  value,
  low,
  high,
  unit,
  IF(is_broken, NULL, SAFE_DIVIDE(base_value - base_value_before, ABS(base_value_before))) AS change,
  run_id,
  software,
  `commit`
FROM points
ORDER BY suite, benchmark, environment, params, metric, series, unit, started
