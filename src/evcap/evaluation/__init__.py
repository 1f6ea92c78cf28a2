"""Measuring a captioner on a data set, and scoring files of results."""
