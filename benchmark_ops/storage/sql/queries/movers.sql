-- The series that moved most in the latest run, and by more than their noise.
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
  change,
  IF((value > baseline) = (better = 'higher'), 'better', 'worse') AS moved
FROM latest
WHERE better IS NOT NULL
  AND COALESCE(role, '') != 'informational'
  AND ABS(value - baseline) > threshold
ORDER BY ABS(change) DESC NULLS FIRST, series
