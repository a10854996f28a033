"""The classes that the models inherit from."""
