-- Each series' mean over the last 7 days against its mean over the days before.
WITH chosen AS (
  SELECT *
  FROM convertible_metrics
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 14 DAY) AND {has_begun}
    AND {is_night}
),
points AS ({points}),
weeks AS (
  SELECT
    series,
    ANY_VALUE(suite) AS suite,
    ANY_VALUE(benchmark) AS benchmark,
    ANY_VALUE(environment) AS environment,
    ANY_VALUE(params) AS params,
    ANY_VALUE(hardware) AS hardware,
    ANY_VALUE(name) AS metric,
    ANY_VALUE(unit) AS unit,
    AVG(IF(TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), started, SECOND) < 604800, value, NULL)) AS this_week,
    AVG(IF(TIMESTAMP_DIFF(CURRENT_TIMESTAMP(), started, SECOND) < 604800, NULL, value)) AS last_week
  FROM points
  WHERE NOT is_broken
  GROUP BY series, base_unit
)
SELECT
  suite,
  benchmark,
  environment,
  params,
  hardware,
  series,
  metric,
  this_week,
  last_week,
  unit,
  SAFE_DIVIDE(this_week - last_week, ABS(last_week)) AS change
FROM weeks
ORDER BY suite, benchmark, environment, params, metric, series, unit
