-- What each benchmark's trials and profiles cost in 30 days, ad hoc runs included.
SELECT
  suite,
  benchmark,
  COUNT(DISTINCT publication) AS runs,
  SUM(seconds) AS total_seconds,
  SUM(seconds * gpus) AS gpu_seconds,
  SAFE_DIVIDE(SUM(seconds), SUM(SUM(seconds)) OVER (PARTITION BY suite)) AS share
FROM results
WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY) AND {has_begun}
  AND seconds IS NOT NULL
GROUP BY suite, benchmark
ORDER BY total_seconds DESC, suite, benchmark
