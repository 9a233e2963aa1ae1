"""Problems that are not convex: plain functions, nonconvex quadratics, and integer variables."""
