"""`latentia serve`: a model behind HTTP, with a journal of its changes."""
