"""What is built on a verdict: prices, slopes, an author's dual, and checks of inner problems."""
