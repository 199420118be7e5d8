"""What users ask for, a module each: a public function, and the `Result` that it returns.

There are no algorithms here. The judge passes over every labelling before a task returns it.
"""
