"""The searches, which propose points, multipliers and rays. Each family has a folder."""
