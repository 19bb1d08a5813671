-- The results, each under its case's latest name.
SELECT
  measured.* EXCEPT (benchmark, params),
  COALESCE(renamed.benchmark, measured.benchmark) AS benchmark,
  COALESCE(renamed.params, measured.params) AS params
FROM results AS measured
LEFT JOIN renamings AS renamed
  ON renamed.suite = measured.suite AND renamed.case_id = measured.case_id
