"""Pictures and pages that show results to a person. Users' text stays text in all of them.

Results draw themselves with these functions, so modules here import `tasks` only for annotations.
"""
