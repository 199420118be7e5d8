"""Writing into a folder that holds other people's files, and losing none.

A run deletes a file only if the same owner wrote it and it is unchanged. Whatever else is in the
way moves to a folder beside it, with the files that belong to it.
"""
