_target_: strip_tracker.StripTracker
task: regression
target: position
event_id: event_id
