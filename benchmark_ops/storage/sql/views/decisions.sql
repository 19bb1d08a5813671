-- Each decision once, with whoever undid it.
SELECT
  decision.suite,
  decision.id,
  decision.kind,
  decision.started AS decided_at,
  decision.decided_by,
  decision.reason,
  decision.subject,
  decision.changes,
  decision.run_id,
  undoing.started AS undone_at,
  undoing.decided_by AS undone_by,
  undoing.reason AS undo_reason
FROM stored_decisions AS decision
LEFT JOIN stored_decisions AS undoing
  ON undoing.suite = decision.suite AND undoing.undoes = decision.id
WHERE decision.kind != 'undo'
QUALIFY ROW_NUMBER() OVER (PARTITION BY decision.suite, decision.id ORDER BY undoing.started) = 1
