"""Shows a report. Renderers never decide."""
