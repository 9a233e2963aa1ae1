"""Read problems, points and data sets from files, and convert the models of other tools."""
