site_name: vidgraph
strict: true
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
theme:
  name: readthedocs
  highlightjs: false
extra_css: [tables.css]
validation:
  omitted_files: warn
  anchors: warn
hooks: [docs/lessons.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false}
            show_source: false
            show_root_heading: true
            show_root_full_path: false
            heading_level: 3
nav:
  - index.md
  - Methods:
      - methods/index.md
      - methods/agglomerative.md
      - methods/multicut.md
      - methods/geodesic-histogram.md
      - methods/pgp.md
      - methods/spectral.md
      - methods/gbh.md
      - methods/msp-mrf.md
      - papers.md
  - Guide:
      - graph.md
      - working.md
      - seeds.md
      - results.md
      - long-video.md
      - explorer.md
      - cuts.md
      - objects.md
      - tracks.md
      - other-tools.md
      - cli.md
      - formats.md
      - evaluation.md
      - extending.md
  - Reference:
      - api.md
      - benchmarks.md
      - models.md
      - architecture.md
      - credits.md
