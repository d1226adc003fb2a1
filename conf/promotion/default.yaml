# Only what holds for every model: finished, finite metrics, and not worse than the champion.
limits: {}
