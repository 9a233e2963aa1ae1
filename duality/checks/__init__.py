"""Measuring residuals, judging them, and assembling the Report."""
