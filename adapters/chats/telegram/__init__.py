"""Telegram Desktop exports, in JSON and in HTML."""
