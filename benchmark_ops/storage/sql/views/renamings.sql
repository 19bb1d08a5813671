-- What each case that was given `formerly` is now called.
SELECT suite, case_id, benchmark, params
FROM stored_renamings
WHERE TRUE
QUALIFY ROW_NUMBER() OVER (PARTITION BY suite, case_id ORDER BY started DESC) = 1
