-- What each benchmark took of the machines in 30 days, in every run and every comparison.
WITH named_results AS ({named_results}),
spent AS (
  SELECT
    suite, benchmark, run_id, gpus, price_per_hour,
    COALESCE(seconds, 0) AS measuring,
    COALESCE(confirm_seconds, 0) AS confirming,
    COALESCE(bisect_seconds, 0) AS bisecting,
    0 AS comparing
  FROM named_results
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY) AND {has_begun}
    AND seconds IS NOT NULL
  UNION ALL
  SELECT
    suite, benchmark, run_id, gpus, price_per_hour,
    0 AS measuring,
    0 AS confirming,
    IF(activity = 'bisecting', seconds, 0) AS bisecting,
    IF(activity = 'comparing', seconds, 0) AS comparing
  FROM comparison_times
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY) AND {has_begun}
),
totalled AS (
  SELECT *, measuring + confirming + bisecting + comparing AS seconds FROM spent
)
SELECT
  suite,
  benchmark,
  COUNT(DISTINCT run_id) AS runs,
  SUM(seconds) AS total_seconds,
  SUM(seconds * gpus) AS gpu_seconds,
  SAFE_DIVIDE(SUM(seconds), SUM(SUM(seconds)) OVER (PARTITION BY suite)) AS share,
  SUM(measuring) AS measuring_seconds,
  SUM(confirming) AS confirming_seconds,
  SUM(bisecting) AS bisecting_seconds,
  SUM(comparing) AS comparing_seconds,
  SUM(seconds * price_per_hour) / 3600 AS cost
FROM totalled
GROUP BY suite, benchmark
ORDER BY total_seconds DESC, suite, benchmark
