"""From a posterior to tables: what to do, and what to ask."""
