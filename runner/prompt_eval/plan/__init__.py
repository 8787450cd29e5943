"""Decides what is compared with what, and renders every request before any is sent."""
