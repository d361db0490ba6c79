"""Scores, copies, filters and the best N: choosing among finished clips."""
