-- Environments side by side in each suite's latest run: the same model or benchmark, params,
-- hardware and metric, each as a share of the best of them.
WITH sides AS (
  SELECT
    suite, COALESCE(model, benchmark) AS subject, benchmark, environment, params, hardware,
    name AS metric, framework, value, unit, better
  FROM metrics
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY)
    AND status = 'ok' AND value IS NOT NULL
    AND better IS NOT NULL
    -- MXNet's is the whole card's, and the others' is their allocator's.
    AND NOT (name = 'peak_gpu_memory' AND COALESCE(framework, '') = 'mxnet')
    AND publication IN (
      SELECT publication
      FROM runs
      WHERE NOT ad_hoc
      QUALIFY ROW_NUMBER() OVER (PARTITION BY suite ORDER BY started DESC) = 1
    )
)
SELECT
  suite,
  subject,
  benchmark,
  environment,
  params,
  hardware,
  metric,
  framework,
  value,
  unit,
  IF(
    better = 'higher',
    SAFE_DIVIDE(value, MAX(value) OVER rivals),
    SAFE_DIVIDE(MIN(value) OVER rivals, value)
  ) AS share_of_best
FROM sides
WHERE TRUE
QUALIFY COUNT(*) OVER rivals > 1
WINDOW rivals AS (PARTITION BY suite, subject, params, hardware, metric)
ORDER BY suite, subject, params, hardware, metric, share_of_best DESC, environment, benchmark
