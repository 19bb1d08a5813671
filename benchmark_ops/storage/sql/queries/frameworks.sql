-- Environments side by side in each suite's latest run: the same model or benchmark, params,
-- hardware and metric, each as a share of the best of them. One that cannot be told from the best
-- is tied with it.
WITH chosen AS (
  SELECT *
  FROM convertible_metrics
  WHERE started >= TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 30 DAY)
    AND better IS NOT NULL
    -- The whole card's memory cannot be ranked against what an allocator counts.
    AND NOT (name = 'peak_gpu_memory' AND COALESCE(framework, '') IN ({whole_card_frameworks}))
    AND publication IN (
      SELECT publication
      FROM nights
      WHERE {has_begun}
      QUALIFY ROW_NUMBER() OVER (PARTITION BY suite ORDER BY started DESC) = 1
    )
),
points AS ({points}),
sides AS (
  SELECT
    *,
    COALESCE(model, benchmark) AS subject,
    -- How far its interval reaches towards better values, and towards worse ones.
    IF(better = 'higher', high - value, value - low) * unit_size AS margin_ahead,
    IF(better = 'higher', value - low, high - value) * unit_size AS margin_behind
  FROM points
  WHERE NOT is_broken
),
ranked AS (
  SELECT
    *,
    FIRST_VALUE(base_value) OVER best_first AS best,
    FIRST_VALUE(margin_behind) OVER best_first AS margin_of_best
  FROM sides
  WINDOW best_first AS (
    PARTITION BY suite, subject, params, hardware, name, base_unit, better
    ORDER BY IF(better = 'higher', -base_value, base_value), environment, benchmark
  )
),
judged AS (
  SELECT
    *,
    ABS(base_value - best) <= GREATEST(
      COALESCE(margin_ahead, 0) + COALESCE(margin_of_best, 0),
      GREATEST(COALESCE(smallest_share, 0), {machine_drift}) * ABS(best),
      COALESCE(smallest_amount, 0) * unit_size
    ) AS is_level,
    margin_ahead IS NULL OR margin_of_best IS NULL AS lacks_interval
  FROM ranked
)
SELECT
  suite,
  subject,
  benchmark,
  environment,
  params,
  hardware,
  name AS metric,
  framework,
  value,
  unit,
  CASE
    WHEN is_level THEN 1
    -- A share of a negative number means nothing.
    WHEN LEAST(base_value, best) >= 0 THEN LEAST(base_value, best) / GREATEST(base_value, best)
  END AS share_of_best,
  CASE
    WHEN is_level AND COUNTIF(is_level) OVER rivals > 1 THEN 'tied'
    WHEN is_level AND COUNTIF(lacks_interval) OVER rivals > 0 THEN 'noise unknown'
    WHEN is_level THEN 'best'
    WHEN lacks_interval THEN 'noise unknown'
    ELSE 'behind'
  END AS standing
FROM judged
WHERE TRUE
QUALIFY COUNT(*) OVER rivals > 1
WINDOW rivals AS (PARTITION BY suite, subject, params, hardware, name, base_unit, better)
ORDER BY suite, subject, params, hardware, metric, share_of_best DESC, environment, benchmark
