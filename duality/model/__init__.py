"""A private, named, standard-form copy of the user's problem."""
