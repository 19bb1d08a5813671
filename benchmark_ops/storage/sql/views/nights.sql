-- The runs that count for trends: those that are neither ad hoc nor excluded.
SELECT {columns}
FROM runs
WHERE NOT ad_hoc AND CONCAT(suite, ' ', run_id) NOT IN (
  SELECT CONCAT(suite, ' ', run_id) FROM decisions WHERE kind = 'exclude' AND undone_at IS NULL
)
