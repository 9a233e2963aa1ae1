"""The problem as the user wrote it, evaluated by code that no rewrite of it shares."""
