"""From the analyst's file to checked and encoded records."""
