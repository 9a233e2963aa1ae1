"""Problems from Python model files, MPS, QPS and SDPA."""
