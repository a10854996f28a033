"""`latentia serve`: a model behind HTTP, with a journal of its changes.

Only `journal` can be imported without the extra `serve`.
"""
