"""One page for a reader who is no statistician.

`findings` gathers the study's results, `report.ipynb` puts them in words with the `parts` of a
page, and `publish` runs that notebook. Its kernel sees the findings alone, and never the records.
"""
