-- Each series' mean in one period against its mean in another.
WITH chosen AS (
  SELECT *
  FROM convertible_metrics
  WHERE (({in_period}) OR ({in_other_period})) AND {has_begun} AND {is_night}
),
points AS ({points}),
means AS ({period_means})
SELECT
  suite,
  benchmark,
  environment,
  params,
  hardware,
  series,
  metric,
  value,
  baseline,
  unit,
  SAFE_DIVIDE(value - baseline, ABS(baseline)) AS change,
  SAFE_DIVIDE(software - baseline_software, ABS(baseline_software)) AS software_change,
  runs,
  baseline_runs
FROM means
ORDER BY suite, benchmark, environment, params, metric, series, unit
