"""Threshold alerts: rules, the episodes that they find, and notifications."""
