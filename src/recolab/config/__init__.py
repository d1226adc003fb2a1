"""The schemas of `conf/`, and composing them with overrides."""
