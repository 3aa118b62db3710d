"""Configuration, pipeline, store, alerts, publishing and the command line."""
