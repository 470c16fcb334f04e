"""A Slack workspace export."""
