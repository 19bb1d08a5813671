-- What each benchmark took in each comparison. One that was concluded again counts once.
SELECT started, suite, run_id, activity, benchmark, seconds, gpus, price_per_hour
FROM stored_comparison_times
WHERE TRUE
QUALIFY ROW_NUMBER() OVER (PARTITION BY suite, run_id, benchmark ORDER BY started DESC) = 1
