# Build the manual into site/ with `mkdocs build --strict`, or preview it with `mkdocs serve`.
site_name: duality
site_description: Derive Lagrangian duals, and check solvers' answers.
# Every page is a plain .html file, so the site also opens from the disk. Search needs a server.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
hooks:
  - docs/site_hooks.py
watch: [README.md, duality]

# With --strict, each of these warnings fails the build.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /repository/

nav:
  - Home: index.md
  - tutorial.md
  - Derive a dual:
      - formulas.md
      - dual-function.md
      - kkt.md
      - duals.md
      - printing.md
      - modelling.md
  - Check an answer:
      - verdicts.md
      - other-tools.md
      - sensitivity.md
      - nonconvex.md
      - global.md
      - semidefinite.md
      - proofs.md
  - Fit an SVM:
      - svm.md
      - estimators.md
  - Run and report:
      - reports.md
      - your-method.md
      - comparisons.md
      - running.md
      - Gallery: repository/reports/README.md
  - Look up:
      - reference.md
      - api.md
      - files.md
      - atoms.md
  - About:
      - architecture.md
      - extending.md
      - benchmarks.md
      - repository/CHANGELOG.md
      - repository/CONTRIBUTING.md

theme:
  name: material
  font: false # System fonts, so that a page loads nothing from the network.
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]

markdown_extensions:
  - toc:
      permalink: true
  # As on GitHub, the stars in "p* and d*" are no emphasis, and any punctuation can be escaped.
  - pymdownx.betterem
  - pymdownx.escapeall
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            filters: ["!^_", "!^from_data$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
