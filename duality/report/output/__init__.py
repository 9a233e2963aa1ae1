"""Write a document as text, Markdown, HTML or LaTeX, and data as JSON or CSV.

The document model is in `paper/typeset/document.py`.
"""
