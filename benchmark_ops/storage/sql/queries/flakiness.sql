-- How often each case failed in 30 days, and how often it flipped: its outcome differed from the
-- run before, or it passed only when retried.
WITH named_results AS ({named_results}),
outcomes AS (
  SELECT
    suite, case_id, benchmark, environment, params, attempt,
    status != 'ok' AS failed,
    LAG(status != 'ok') OVER (PARTITION BY suite, case_id ORDER BY started) AS failed_before
  FROM named_results
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY) AND {has_begun}
    AND status != 'skipped'
    AND {is_night}
)
SELECT
  suite,
  MIN(benchmark) AS benchmark,
  MIN(environment) AS environment,
  MIN(params) AS params,
  COUNT(*) AS runs,
  COUNTIF(failed) / COUNT(*) AS failure_rate,
  COUNTIF(COALESCE(failed != failed_before, FALSE) OR (attempt > 1 AND NOT failed)) / COUNT(*)
    AS flip_rate
FROM outcomes
GROUP BY suite, case_id
ORDER BY flip_rate DESC, failure_rate DESC, suite, benchmark, environment, params
