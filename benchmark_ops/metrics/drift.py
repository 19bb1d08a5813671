"""How far apart two cases can be measured although they are equally fast."""

# Two cases are measured minutes apart, and a machine drifts by about this share meanwhile.
MACHINE_DRIFT = 0.03
