-- The metrics, with what converts them: values with one `base_unit` compare as `value * unit_size`.
-- It is apart from `metrics` because an engine does these joins even if nobody reads their columns.
WITH parts AS (
  SELECT spelling, base, size FROM UNNEST([{unit_parts}])
),
written AS (
  SELECT *, REPLACE(COALESCE(unit, ''), ' ', '') AS spelled
  FROM metrics
),
parted AS (
  SELECT
    *,
    IF(STRPOS(spelled, '/') > 0, '/', '') AS slash,
    SUBSTR(spelled, 1, STRPOS(CONCAT(spelled, '/'), '/') - 1) AS above,
    SUBSTR(spelled, STRPOS(CONCAT(spelled, '/'), '/') + 1) AS below
  FROM written
)
SELECT
  {columns},
  CONCAT(COALESCE(numerator.base, above), slash, COALESCE(denominator.base, below)) AS base_unit,
  COALESCE(numerator.size, 1) / COALESCE(denominator.size, 1) AS unit_size
FROM parted
LEFT JOIN parts AS numerator ON numerator.spelling = above
LEFT JOIN parts AS denominator ON denominator.spelling = below
