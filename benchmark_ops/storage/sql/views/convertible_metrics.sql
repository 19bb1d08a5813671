-- The metrics, with what converts them: values with one `base_unit` compare as `value * unit_size`.
-- Each case has its latest name.
-- It is apart from `metrics` because an engine does these joins even if nobody reads their columns.
WITH parts AS (
  SELECT spelling, base, size FROM UNNEST([{unit_parts}])
),
written AS (
  SELECT
    measured.* EXCEPT (benchmark, params),
    COALESCE(renamed.benchmark, measured.benchmark) AS benchmark,
    COALESCE(renamed.params, measured.params) AS params,
    REPLACE(COALESCE(unit, ''), ' ', '') AS spelled
  FROM metrics AS measured
  LEFT JOIN renamings AS renamed
    ON renamed.suite = measured.suite AND renamed.case_id = measured.case_id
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
