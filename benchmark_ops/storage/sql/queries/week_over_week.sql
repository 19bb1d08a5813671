-- Each series' mean over the last 7 days against its mean over the days before.
WITH chosen AS (
  SELECT *
  FROM convertible_metrics
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 14 DAY) AND {has_begun}
    AND {is_night}
),
points AS ({points}),
weeks AS ({week_means})
SELECT
  suite,
  benchmark,
  environment,
  params,
  hardware,
  series,
  metric,
  value AS this_week,
  baseline AS last_week,
  unit,
  SAFE_DIVIDE(value - baseline, ABS(baseline)) AS change
FROM weeks
ORDER BY suite, benchmark, environment, params, metric, series, unit
