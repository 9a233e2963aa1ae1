"""Mathematics as text and LaTeX, and one document model written in every format."""
