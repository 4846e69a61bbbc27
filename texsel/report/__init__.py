"""Figures, the HTML report and tables of results. Nothing here writes to the lab."""
