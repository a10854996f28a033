"""What is done with a fitted form: lists, new users and updates."""
