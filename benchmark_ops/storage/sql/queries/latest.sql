-- Each suite's latest run against its baseline: the median of up to 7 runs before it.
WITH recent AS (
  SELECT publication, ROW_NUMBER() OVER (PARTITION BY suite ORDER BY started DESC) AS age
  FROM nights
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY) AND {has_begun}
),
chosen AS (
  SELECT *
  FROM convertible_metrics
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY)
    AND publication IN (SELECT publication FROM recent WHERE age <= 8)
),
points AS ({points}),
compared AS (
  SELECT
    points.*,
    age,
    PERCENTILE_CONT(IF(age > 1, value, NULL), 0.5) OVER own AS baseline,
    COUNTIF(age > 1) OVER own AS earlier_runs,
    STDDEV_SAMP(IF(age > 1, value, NULL)) OVER own AS scatter,
    AVG(IF(age > 1, (high - low) / 2, NULL)) OVER own AS usual_margin
  FROM points
  JOIN recent ON points.publication = recent.publication
  WHERE NOT is_broken
  WINDOW own AS (PARTITION BY series, base_unit)
),
bounded AS (
  SELECT
    *,
    -- Where another run would fall 99.8% of the time: Student's t, by the number of runs.
    scatter * SQRT(1 + SAFE_DIVIDE(1, earlier_runs)) * CASE earlier_runs
      WHEN 2 THEN 318.3 WHEN 3 THEN 22.33 WHEN 4 THEN 10.21 WHEN 5 THEN 7.173 WHEN 6 THEN 5.893
      ELSE 5.208
    END AS predicted,
    -- For a few runs that would hide even a halving, so a step this plain always counts.
    GREATEST(0.15 * ABS(baseline), 4.5 * COALESCE(scatter, 0)) AS plain_step,
    -- Nearer than this, the run's interval would overlap the baseline's.
    COALESCE(IF(value > baseline, value - low, high - value), 0)
      + COALESCE(SAFE_DIVIDE(usual_margin, SQRT(earlier_runs)), 0) AS margins,
    -- At least 0.1%, so that the rounding of a conversion is no change.
    GREATEST(
      GREATEST(COALESCE(smallest_share, 0), 0.001) * ABS(baseline), COALESCE(smallest_amount, 0)
    ) AS smallest_change
  FROM compared
  WHERE age = 1
)
SELECT
  suite,
  benchmark,
  environment,
  params,
  hardware,
  series,
  name AS metric,
  value,
  baseline,
  unit,
  SAFE_DIVIDE(value - baseline, ABS(baseline)) AS change,
  better,
  run_id,
  role,
  GREATEST(LEAST(COALESCE(predicted, plain_step), plain_step), margins, smallest_change) AS threshold
FROM bounded
ORDER BY suite, benchmark, environment, params, metric, series
