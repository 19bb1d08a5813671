-- The measured values among the query's `chosen` metrics, each series in its latest unit. Values
-- that cannot be converted are apart. All windows have one order, so the rows are sorted once.
SELECT
  started, publication, run_id, suite, benchmark, environment, params, hardware, framework, model,
  series, name, better, role, smallest_share, smallest_amount, base_unit, `commit`,
  latest_unit AS unit,
  latest_size AS unit_size,
  value * (unit_size / latest_size) AS value,
  low * (unit_size / latest_size) AS low,
  high * (unit_size / latest_size) AS high,
  software_value * (unit_size / latest_size) AS software,
  is_positive AND value <= 0 AS is_broken,
  value * unit_size AS base_value,
  IF(is_positive, last_positive, last_any) AS base_value_before
FROM (
  SELECT
    * EXCEPT (is_positive),
    LAST_VALUE(unit) OVER whole AS latest_unit,
    LAST_VALUE(unit_size) OVER whole AS latest_size,
    -- The rows of 0.2.0 do not say, so there a time or a rate is known by its unit.
    COALESCE(
      LAST_VALUE(is_positive) OVER whole,
      (base_unit = 's' AND better = 'lower') OR (ENDS_WITH(base_unit, '/s') AND better = 'higher'),
      FALSE
    ) AS is_positive,
    LAST_VALUE(value * unit_size) OVER earlier AS last_any,
    LAST_VALUE(IF(value > 0, value * unit_size, NULL) IGNORE NULLS) OVER earlier AS last_positive
  FROM chosen
  WHERE status = 'ok' AND value IS NOT NULL
  -- The first three columns let a filter on them apply before the window.
  WINDOW
    whole AS (
      PARTITION BY suite, benchmark, name, series, base_unit ORDER BY started
      ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING
    ),
    earlier AS (
      PARTITION BY suite, benchmark, name, series, base_unit ORDER BY started
      ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
